package tune

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/system/inherit"
	"github.com/hpcimb/hpcimb/internal/tune/runner"
)

// host is the machine that really runs the program.
type host struct {
	plan    *Plan
	input   *runner.Input
	scratch string
}

func (h *host) now() time.Time { return time.Now() }

// folder returns one for files that ranks on other hosts must see, so it is in the current one if it can be.
func (h *host) folder() (string, error) {
	if h.scratch != "" {
		return h.scratch, os.MkdirAll(h.scratch, 0o700) // the program may have cleaned up
	}
	name, err := os.MkdirTemp(".", "hpcimb-tune-")
	if err != nil {
		name, err = os.MkdirTemp("", "hpcimb-tune-")
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a temporary folder: %w; run in one that you can write to", err)
	}
	h.scratch, err = filepath.Abs(name)
	return h.scratch, err
}

func (h *host) close() {
	if h.scratch != "" {
		_ = os.RemoveAll(h.scratch)
	}
}

func (h *host) run(ctx context.Context, s Setting, limit time.Duration) (runner.Outcome, error) {
	folder, err := h.folder()
	if err != nil {
		return runner.Outcome{}, err
	}
	env, names := h.plan.environment(s, inherit.Environ())
	command := launcher.Command{Words: h.plan.command(s), Env: env}
	if err := command.Forward(names, folder); err != nil {
		return runner.Outcome{}, err
	}
	return runner.Run(ctx, runner.Job{Command: command.Words, Env: command.Env, Limit: limit}, h.input)
}
