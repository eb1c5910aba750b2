//go:build unix && !linux

package inherit

import "syscall"

func (c Command) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: c.NewGroup} }
