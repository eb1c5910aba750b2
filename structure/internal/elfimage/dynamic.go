package elfimage

import (
	"debug/elf"
	"errors"
)

// dynamicTags returns the entries of the dynamic segment, if there is one.
func (m *Image) dynamicTags() map[elf.DynTag]uint64 {
	p := m.program(elf.PT_DYNAMIC)
	if p == nil {
		return nil
	}
	tags, size := map[elf.DynTag]uint64{}, m.wordSize()
	for b := m.Read(p.Vaddr, p.Filesz); uint64(len(b)) >= 2*size && m.word(b) != 0; b = b[2*size:] {
		tags[elf.DynTag(m.word(b))] = m.word(b[size:])
	}
	return tags
}

// dynamicTable reads the dynamic symbols. The loader is not told how many there
// are: they reach as far as the hash table or a relocation refers to one.
func (m *Image) dynamicTable(tags map[elf.DynTag]uint64, relocations []relocation) (table, error) {
	t := table{image: m}
	count := m.hashedSymbols(tags)
	for _, r := range relocations {
		count = max(count, uint64(r.symbol)+1)
	}
	address, ok := tags[elf.DT_SYMTAB]
	if !ok {
		return t, nil
	}
	size := count * uint64(m.symbolSize())
	t.entries = m.Read(address, size)
	t.names = string(m.Read(tags[elf.DT_STRTAB], tags[elf.DT_STRSZ]))
	if uint64(len(t.entries)) != size || uint64(len(t.names)) != tags[elf.DT_STRSZ] {
		return t, errors.New("it lies outside the file")
	}
	if address, ok := tags[elf.DT_VERSYM]; ok {
		t.versions = m.Read(address, 2*count)
	}
	return t, nil
}

// hashedSymbols returns one more than the highest index in the hash table.
func (m *Image) hashedSymbols(tags map[elf.DynTag]uint64) uint64 {
	order := m.file.ByteOrder
	number := func(address uint64) (uint64, bool) {
		if b := m.Read(address, 4); len(b) == 4 {
			return uint64(order.Uint32(b)), true
		}
		return 0, false
	}
	if address, ok := tags[elf.DT_HASH]; ok {
		count, _ := number(address + 4)
		return count
	}
	address, ok := tags[elf.DT_GNU_HASH]
	if !ok {
		return 0
	}
	// A header of four numbers, a Bloom filter, the first symbol of each
	// bucket, then one hash for each symbol, odd for the last of its bucket.
	bucketCount, _ := number(address)
	firstHashed, _ := number(address + 4)
	filterWords, _ := number(address + 8)
	buckets := address + 16 + filterWords*m.wordSize()
	var last uint64
	for b := m.Read(buckets, 4*bucketCount); len(b) >= 4; b = b[4:] {
		last = max(last, uint64(order.Uint32(b)))
	}
	if last < firstHashed {
		return firstHashed
	}
	for hashes := buckets + 4*bucketCount; ; last++ {
		if hash, ok := number(hashes + 4*(last-firstHashed)); !ok || hash&1 != 0 {
			return last + 1
		}
	}
}
