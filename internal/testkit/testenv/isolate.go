package testenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Isolate runs a package's tests with a home, a cache and a temporary folder of their own, and then removes
// those. So the tests see nothing that earlier runs of hpcimb left, and leave nothing. It returns the exit status:
//
//	func TestMain(m *testing.M) { os.Exit(testenv.Isolate(m.Run)) }
func Isolate(run func() int) int {
	top, err := os.MkdirTemp("", "hpcimb-test-")
	if err == nil {
		defer func() { _ = os.RemoveAll(top) }()
		err = moveInto(top)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot give the tests folders of their own:", err)
		return 1
	}
	return run()
}

func moveInto(top string) error {
	settings, err := toolSettings()
	if err != nil {
		return err
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		ours := strings.HasPrefix(name, "HPCIMB_") && !strings.HasPrefix(name, "HPCIMB_TEST_")
		if ours || strings.HasPrefix(name, "XDG_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	// A cache that is named is the only one that hpcimb looks in. Tests that change their user must reach all three.
	for name, folder := range map[string]string{"HOME": "home", "TMPDIR": "tmp", "HPCIMB_CACHE": "cache"} {
		settings[name] = filepath.Join(top, folder)
		err = errors.Join(err, os.Mkdir(settings[name], 0o755), os.Chmod(settings[name], 0o755))
	}
	for name, value := range settings {
		err = errors.Join(err, os.Setenv(name, value))
	}
	// In a new home, the go command would start a process for its telemetry that outlives the tests.
	return errors.Join(err, os.Chmod(top, 0o755), exec.Command("go", "telemetry", "off").Run())
}

// toolSettings returns the variables by which compilers and other tools find what is installed in the real home.
func toolSettings() (settings map[string]string, err error) {
	text, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	if err := json.Unmarshal(text, &settings); err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir()
	for name, usual := range map[string]string{"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo",
		"PYTHONUSERBASE": ".local", "GIT_CONFIG_GLOBAL": ".gitconfig"} {
		if os.Getenv(name) == "" && home != "" {
			settings[name] = filepath.Join(home, usual)
		}
	}
	return settings, nil
}
