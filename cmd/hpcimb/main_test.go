package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testscript.Main(isolated{m}, map[string]func(){"hpcimb": main}) }

type isolated struct{ m *testing.M }

func (i isolated) Run() int { return testenv.Isolate(i.m.Run) }

// TestScripts runs testdata/*.txtar, which cover usage, exit statuses and bad
// input. What needs a real measurement is in internal/testkit/acceptance.
func TestScripts(t *testing.T) {
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Condition: func(name string) (bool, error) {
			if name != "bash-completion" {
				return false, errors.New("there is no condition " + name)
			}
			_, err := os.Stat("/usr/share/bash-completion/bash_completion")
			return err == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("HPCIMB_CACHE", cache)
			return nil
		},
	})
}

// exits is the script command `exits STATUS PROGRAM ARG...`.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", status, args[0])
	}
}
