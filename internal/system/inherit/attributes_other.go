//go:build !unix

package inherit

import "syscall"

func (Command) attributes() *syscall.SysProcAttr { return nil }
