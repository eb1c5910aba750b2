package structure

import "github.com/hpcimb/hpcimb/structure/internal/debuginfo"

// debug returns the binary's debug data, or nil if there is none.
func (b *binary) debug() *debuginfo.Info { return nil }
