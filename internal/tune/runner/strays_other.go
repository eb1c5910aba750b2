//go:build unix && !linux

package runner

// Only Linux lets a process adopt orphans; elsewhere the family is the process group.

func (f *family) adopt()        {}
func (f *family) strays() []int { return nil }
