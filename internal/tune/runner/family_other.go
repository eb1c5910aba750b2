//go:build !unix

package runner

import "os"

// family is the command's own process, where there are neither groups nor signals.
type family struct{ leader *os.Process }

func newFamily() *family { return &family{} }

func (f *family) end() { _ = f.leader.Kill() } // it may have ended

func statusOf(state *os.ProcessState) int { return state.ExitCode() }
