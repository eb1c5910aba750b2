package gosampler

// C code often has another use for the frame pointer, and the goroutine's stack is not the
// one that is sampled. But it stands still during the call, so it can be read afterwards:
// runtime.asmcgocall leaves the goroutine and its depth beside its return address. Since
// that is some milliseconds late, callers count only if they were the same the time before.

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
)

// cStack is how many bytes of C frames are searched.
const cStack = 32 << 10

// cgoCall is what was last seen of a thread's call into C.
type cgoCall struct {
	reading int // the recorder's count when it was looked for
	callers []site
	steady  bool
}

// callersOfC returns the Go frames, innermost first, of a thread that is in C at a stack pointer, or nil.
func (r *recorder) callersOfC(t *thread, pid int, sp uint64) []site {
	if c := &t.call; c.reading != r.readings+1 && t.process.procs != nil {
		callers := t.process.readCallers(pid, sp)
		*c = cgoCall{r.readings + 1, callers, slices.Equal(callers, c.callers)}
	}
	if !t.call.steady {
		return nil
	}
	return t.call.callers
}

// memory is a process's, as far as it may be read.
type memory struct{ *os.File }

func openMemory(pid int) (memory, error) {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/mem")
	return memory{file}, err
}

// words returns zeros for what cannot be read.
func (m memory) words(address uint64, count int) []uint64 {
	data, words := make([]byte, 8*count), make([]uint64, count)
	_, _ = m.ReadAt(data, int64(address))
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return words
}

func (p *process) readCallers(pid int, sp uint64) []site {
	m, err := openMemory(pid)
	if err != nil {
		return nil
	}
	defer m.Close()
	words := m.words(sp&^7, cStack/8)
	for i, word := range words[:len(words)-2] {
		if s, ok := p.mappingAt(word).site(word, true); ok && s.name() == "runtime.asmcgocall" {
			depth, g := words[i+1], words[i+2]
			top := m.words(g, 2)[1] // a g starts with the bounds of its stack
			if callers := p.follow(m, top-depth); callers != nil {
				return slices.Insert(callers, 0, s)
			}
		}
	}
	return nil
}

// follow returns the frames from runtime.cgocall to a goroutine's start, or nil if a chain is anything else.
func (p *process) follow(m memory, bp uint64) (stack []site) {
	for range deepestChain {
		frame := m.words(bp, 2)
		s, ok := p.mappingAt(frame[1]).site(frame[1], true)
		if !ok || stack == nil && s.name() != "runtime.cgocall" {
			return nil
		}
		stack, bp = append(stack, s), frame[0]
		if s.name() == "runtime.goexit" {
			return stack
		}
	}
	return nil
}
