//go:build !unix

package launch

import (
	"os"
	"os/exec"
)

// family is the command's own process, where there are neither groups nor signals.
type family struct{ cmd *exec.Cmd }

func newFamily(cmd *exec.Cmd) *family { return &family{cmd} }

func (f *family) end() { _ = f.cmd.Process.Kill() } // it may have ended

func statusOf(state *os.ProcessState) int { return state.ExitCode() }
