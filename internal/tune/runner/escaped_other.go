//go:build unix && !linux

package runner

// Only Linux lets a process adopt orphans; elsewhere the tree is the process group.

func (t *processTree) adopt()         {}
func (t *processTree) escaped() []int { return nil }
