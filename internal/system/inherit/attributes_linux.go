package inherit

import "syscall"

func (c Command) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: c.NewGroup, Pdeathsig: c.ParentDeath}
}
