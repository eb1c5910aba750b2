package elfimage

import "debug/elf"

// Slot is an entry of the global offset table that the loader fills.
type Slot struct {
	Import  string // the symbol whose address it gets, or ""
	Chooser uint64 // without an Import: the indirect function whose result it gets
	ForPLT  bool   // only a PLT stub uses it
}

type relocation struct {
	address, addend uint64
	symbol          uint32
	kind            elf.R_X86_64
}

// slotRelocations returns the relocations that fill slots.
func (m *Image) slotRelocations(tags map[elf.DynTag]uint64) []relocation {
	if !m.IsX8664() {
		return nil
	}
	const entrySize = 24
	var found []relocation
	for _, b := range [][]byte{
		m.Read(tags[elf.DT_RELA], tags[elf.DT_RELASZ]),
		m.Read(tags[elf.DT_JMPREL], tags[elf.DT_PLTRELSZ]),
	} {
		for ; len(b) >= entrySize; b = b[entrySize:] {
			info := m.word(b[8:])
			switch kind := elf.R_X86_64(elf.R_TYPE64(info)); kind {
			case elf.R_X86_64_JMP_SLOT, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_IRELATIVE:
				found = append(found, relocation{m.word(b), m.word(b[16:]), elf.R_SYM64(info), kind})
			}
		}
	}
	return found
}

func slots(relocations []relocation, symbols table) map[uint64]Slot {
	all := make(map[uint64]Slot, len(relocations))
	for _, r := range relocations {
		if r.kind == elf.R_X86_64_IRELATIVE {
			all[r.address] = Slot{Chooser: r.addend}
		} else if uint64(r.symbol) < uint64(symbols.len()) {
			all[r.address] = Slot{Import: symbols.entry(int(r.symbol)).name, ForPLT: r.kind == elf.R_X86_64_JMP_SLOT}
		}
	}
	return all
}
