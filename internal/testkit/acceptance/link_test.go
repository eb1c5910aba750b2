//go:build linux && amd64

package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func TestLinkedProgramsAreMeasured(t *testing.T) {
	for _, c := range []struct{ compiler, file string }{
		{"gcc -static -pthread", "team.c"},
		{"gcc -static-pie -pthread", "team.c"},
		{"env clang -static -pthread", "team.c"},
		{"gcc -static -fopenmp", "team.c"},
		{"g++ -static -pthread", "team.cpp"},
		{"gfortran -static -fopenmp -fno-inline", "team.f90"},
		{"gcc -fopenmp", "team.c"}, // dynamic, and so left to the preloaded agent
	} {
		t.Run(c.compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			testenv.Need(t, strings.Fields(strings.TrimPrefix(c.compiler, "env "))[0], "objcopy")
			w.run(words(hpcimb, "link", "--", strings.Fields(c.compiler), "-O2", "-g", source(stacksProgram(c.file)),
				"-o", "app")...)
			folder, o := w.measure([]string{"./app"})
			assert.Equal(t, outcome{stdout: "finished\n"}, o)
			rows := w.export(folder)
			assertWhole(t, rows)
			work := rows.under("member", "compute")
			assert.InDelta(t, 0.2, work.cpu(), 0.07)
			assert.Len(t, work.workers(), 2)
			if strings.Contains(c.compiler, "-fopenmp") {
				assert.Len(t, work.under("_start", "main").workers(), 2, "the team works in its opener's context")
			}
			if c.file == "team.c" {
				assert.NotEmpty(t, rows.under("member", "nanosleep]"))
			}
		})
	}
}

func TestLinkedProgramDoesNothingWithoutRun(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("app.c", `#include <stdio.h>
int main(void) {
  FILE *f = fopen("/proc/self/status", "r");
  for (int c; (c = getc(f)) != EOF;) putchar(c);
}
`)
	// A build system gives every command to the same compiler.
	w.run(hpcimb, "link", "--", "cc", "-v")
	w.run(hpcimb, "link", "--", "cc", "-c", "app.c", "-o", "linked.o")
	w.run("cc", "-c", "app.c", "-o", "plain.o")
	assert.Equal(t, w.read("plain.o"), w.read("linked.o"))
	w.run(hpcimb, "link", "--", "cc", "-static", "linked.o", "-o", "linked")

	o := w.run("./linked")
	assert.Contains(t, o.stdout, "Threads:\t1\n")
	assert.Contains(t, o.stdout, "SigCgt:\t0000000000000000\n")
	assert.Empty(t, o.stderr)
	assert.Equal(t, []string{"app.c", "linked", "linked.o", "plain.o"}, w.glob("*"))
}

func TestLinkPassesOnTheCompilersFailure(t *testing.T) {
	t.Parallel()
	o := newWorkspace(t).try(hpcimb, "link", "--", "cc", "-static", "missing.c")
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "missing.c")
}
