package gosampler

// A program may change GOMAXPROCS as it runs. The runtime's variable has no symbol in a
// stripped binary, but it is the first that runtime.GOMAXPROCS loads, and a program that
// lacks that function cannot change it.

import (
	"debug/elf"

	"golang.org/x/arch/x86/x86asm"

	"github.com/hpcimb/hpcimb/internal/gosymtab"
)

// findSetting returns the linker's address of the variable, or 0.
func findSetting(file *elf.File, table *gosymtab.Table) uint64 {
	const prologue = 256
	for i := range table.Len() {
		f := table.Func(i)
		if f.Name() != "runtime.GOMAXPROCS" {
			continue
		}
		for _, p := range file.Progs {
			if p.Type == elf.PT_LOAD && f.Start-p.Vaddr < p.Filesz {
				code := make([]byte, min(f.End-f.Start, prologue))
				n, _ := p.ReadAt(code, int64(f.Start-p.Vaddr))
				return firstLoad(code[:n], f.Start)
			}
		}
	}
	return 0
}

// firstLoad returns the address of the first 32-bit global that some code reads, or 0.
func firstLoad(code []byte, address uint64) uint64 {
	for {
		i, err := x86asm.Decode(code, 64)
		if err != nil {
			return 0
		}
		code, address = code[i.Len:], address+uint64(i.Len)
		from, ok := i.Args[1].(x86asm.Mem)
		if ok && from.Base == x86asm.RIP && i.MemBytes == 4 && (i.Op == x86asm.MOVSXD || i.Op == x86asm.MOV) {
			return address + uint64(int32(from.Disp))
		}
	}
}

// readSettings brings the processes' GOMAXPROCS up to date, where their memory may be read.
func (r *recorder) readSettings() {
	for pid, p := range r.processes {
		if p.setting == 0 {
			continue
		}
		if m, err := openMemory(pid); err == nil {
			if n := int(int32(m.words(p.setting, 1)[0])); n > 0 && n <= mostSlots {
				*p.procs = n
			}
			_ = m.Close()
		}
	}
}
