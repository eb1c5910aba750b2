package spins

// The ways round a loop.

import (
	"slices"
	"sync"

	"golang.org/x/arch/x86/x86asm"

	"github.com/hpcimb/hpcimb/structure/internal/loops"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

const (
	// maxSteps is how many instructions are executed for one loop, over all its ways. The longest spins are those on
	// an atomic with a timeout, in C++ without optimisation.
	maxSteps = 5000
	// maxCalls is how deep calls are followed. Without optimisation, those of std::chrono nest deepest.
	maxCalls = 8
)

// outcome is the set of ends that some ways come to. That of a way which crashes is empty.
type outcome uint8

const (
	leaves outcome = 1 << iota // the loop
	idles
	doesWork
	stores // as the first of that work
)

// branch is a test that a pass has made.
type branch struct {
	condition value
	side      int         // the one that it took
	outcomes  *[2]outcome // of each, once all is explored
}

// visit is a jump's target, in one chain of calls.
type visit struct{ address, calls uint64 }

// pass is one way from a loop's header, as far as it has come.
type pass struct {
	machine
	pc       uint64
	returns  []uint64 // of the calls that it is in
	trail    []uint64 // the instructions so far, outside calls
	visits   []visit
	branches []branch
	repeated bool // it follows an idle one, in memory that has not changed
}

func newPass(pc uint64) *pass { return &pass{machine: newMachine(), pc: pc} }

// copyTo uses the memory that q has.
func (p *pass) copyTo(q *pass) *pass {
	*q = pass{machine: q.machine, pc: p.pc, repeated: p.repeated, returns: refill(q.returns, p.returns),
		trail: refill(q.trail, p.trail), visits: refill(q.visits, p.visits), branches: refill(q.branches, p.branches)}
	cells := refill(q.cells, p.cells)
	q.machine = p.machine
	q.cells = cells
	return q
}

func refill[T any](memory, contents []T) []T { return append(memory[:0], contents...) }

// passes are large, and one is needed for each branch.
var passes = sync.Pool{New: func() any { return new(pass) }}

// jump returns false if the pass has been there before, and so is in an inner loop.
func (p *pass) jump(target uint64) bool {
	v := visit{address: target}
	for _, address := range p.returns {
		v.calls = mix(v.calls, address)
	}
	p.pc = target
	if slices.Contains(p.visits, v) {
		return false
	}
	p.visits = append(p.visits, v)
	return true
}

func (p *pass) back() {
	last := len(p.returns) - 1
	p.pc, p.returns = p.returns[last], p.returns[:last]
	p.registers[rsp].offset += word
}

// explorer follows all ways round one loop.
type explorer struct {
	*decoder
	cycle  loops.Cycle
	framed bool // RBP points into the stack
	steps  int  // that are left
	idle   []*pass
}

// explore takes a pass on to all its ends.
func (e *explorer) explore(p *pass) outcome {
	p.framed = e.framed
	for ; e.steps > 0; e.steps-- {
		if len(p.returns) == 0 {
			if within, _ := e.cycle.Holds(p.pc); !within {
				return leaves
			}
			if p.pc == e.cycle.Header() && len(p.trail) > 0 {
				return e.finish(p)
			}
			p.trail = append(p.trail, p.pc)
		}
		if end, ended := e.step(p, e.at(p.pc)); ended {
			return end
		}
	}
	return doesWork
}

func (e *explorer) finish(p *pass) outcome {
	if p.repeated {
		return idles
	}
	if !p.changedNothing() {
		return doesWork
	}
	// One that tries again because memory has changed, as the reader of a sequence lock does, waits for nothing.
	again := p.copyTo(new(pass))
	again.trail, again.visits, again.repeated = nil, nil, true
	if e.explore(again)&idles == 0 {
		return doesWork
	}
	e.idle = append(e.idle, p.copyTo(new(pass)))
	return idles
}

// step executes one instruction, and says whether the pass has ended with it.
func (e *explorer) step(p *pass, i *instruction) (end outcome, ended bool) {
	p.pc = i.End()
	switch i.Kind {
	case x86.Trap:
		return 0, true
	case x86.Return:
		if len(p.returns) == 0 {
			return leaves, true
		}
		p.back()
		return 0, false
	case x86.Branch:
		return e.branch(p, i)
	case x86.Jump, x86.JumpSlot:
		if len(p.returns) > 0 && i.effect != InBinary && i.effect != Unknown { // a tail call
			return p.callLibrary(i.effect)
		}
		return doesWork, i.Kind == x86.JumpSlot || !p.jump(i.Target)
	case x86.Call, x86.CallSlot:
		p.returns = append(p.returns, p.pc)
		p.registers[rsp].offset -= word
		if i.effect != InBinary {
			return p.callLibrary(i.effect)
		}
		p.pc = i.callee
		return doesWork, len(p.returns) > maxCalls
	}
	p.execute(i)
	if p.stored {
		return doesWork | stores, true
	}
	return doesWork, p.failed
}

// callLibrary does all of a function whose effect is known, and returns from it.
func (p *pass) callLibrary(effect Effect) (end outcome, ended bool) {
	if effect == NeverReturns {
		return 0, true
	}
	p.call(effect)
	p.back()
	return doesWork, p.failed
}

func (e *explorer) branch(p *pass, i *instruction) (end outcome, ended bool) {
	condition := p.registers[flags]
	switch i.Op {
	case x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE, x86asm.JCXZ, x86asm.JECXZ, x86asm.JRCXZ, x86asm.XBEGIN:
		return doesWork, true
	case x86asm.JE, x86asm.JNE, x86asm.JS, x86asm.JNS:
		if condition.symbol == constant {
			zero, negative := int32(condition.offset) == 0, int32(condition.offset) < 0
			taken := i.Op == x86asm.JE && zero || i.Op == x86asm.JNE && !zero ||
				i.Op == x86asm.JS && negative || i.Op == x86asm.JNS && !negative
			return doesWork, taken && !p.jump(i.Target)
		}
	}
	outcomes, taken := &[2]outcome{0, doesWork}, p.copyTo(passes.Get().(*pass))
	defer passes.Put(taken)
	p.branches = append(p.branches, branch{condition, 0, outcomes})
	taken.branches = append(taken.branches, branch{condition, 1, outcomes})
	e.steps--
	outcomes[0] = e.explore(p)
	if taken.jump(i.Target) {
		outcomes[1] = e.explore(taken)
	}
	return outcomes[0] | outcomes[1], true
}
