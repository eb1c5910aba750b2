// Package testenv lets tests use the programs and data installed on the machine.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Need skips the test unless all the programs are on PATH. When the variable CI
// is set it fails instead, so that a broken installation cannot pass silently.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	var missing []string
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, program)
		}
	}
	switch names := strings.Join(missing, ", "); {
	case names == "":
	case os.Getenv("CI") != "":
		t.Fatalf("not on PATH: %s; with CI set, every program that tests use must be installed", names)
	default:
		t.Skipf("not on PATH: %s", names)
	}
}

// Run runs a command in dir ("" is the current folder) and returns its standard
// output. Unless the command succeeds, the test ends and shows all it printed.
func Run(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}

// Data returns the folder of a public profile, within the one that the variable
// HPCIMB_TEST_DATA names. Without it the test is skipped, even in CI.
func Data(t testing.TB, name string) string {
	t.Helper()
	data := os.Getenv("HPCIMB_TEST_DATA")
	folder := filepath.Join(data, name)
	if _, err := os.Stat(folder); data == "" || err != nil {
		t.Skipf("HPCIMB_TEST_DATA names no folder that holds %s", name)
	}
	return folder
}
