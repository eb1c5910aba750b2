//go:build !unix

package runner

import "os"

// processTree is the command's own process, where there are neither groups nor signals.
type processTree struct{ leader *os.Process }

func newProcessTree() *processTree { return &processTree{} }

func (t *processTree) end() { _ = t.leader.Kill() } // it may have ended

func statusOf(state *os.ProcessState) int { return state.ExitCode() }
