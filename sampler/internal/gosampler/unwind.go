package gosampler

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/gosymtab"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/sampler/internal/perfring"
)

// deepestChain is the kernel's default limit, kernel.perf_event_max_stack.
const deepestChain = 127

// roots are the functions with which a whole stack starts. The runtime cuts the chain
// of frame pointers where it leaves a goroutine to schedule, or to grow its stack.
var roots = []string{"runtime.goexit", "runtime.mcall", "runtime.morestack", "runtime.mstart", "runtime.mstart0",
	"runtime.rt0_go"}

// classes go by the outermost function of a stack that is listed.
var classes = map[string]class{
	"runtime.sysmon": helping, "runtime.templateThread": helping,
	"runtime.mcall": scheduling, "runtime.schedule": scheduling,
	"runtime.gcBgMarkWorker": collecting, "runtime.bgsweep": collecting, "runtime.bgscavenge": collecting,
}

// startsGoroutines reports whether a function may lie above the one that a goroutine is there for.
func startsGoroutines(name string) bool {
	return strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "sync.") ||
		strings.HasPrefix(name, "golang.org/x/sync/")
}

// site is an address in a binary.
type site struct {
	*module
	address uint64
	call    bool // it is a return address
}

func (s site) function() (gosymtab.Func, bool) {
	if s.call {
		return s.table.Find(s.address - 1)
	}
	return s.table.Find(s.address)
}

// name returns the name of the Go function, or "".
func (s site) name() string {
	name, ok := s.names[s.address]
	if f, found := s.function(); !ok && found {
		name = f.Name()
		s.names[s.address] = name
	}
	return name
}

// unwind adds a sample's stack to the tree.
func (r *recorder) unwind(t *thread, e *perfring.Record) activity {
	stack := t.process.sites(e)
	a := activity{goroutine: goroutine{e.PID, uint64(e.TID)}}
	if len(stack) == 0 {
		r.out.losses[measurement.LossUnknownCode]++
		a.node = r.out.marker(measurement.MarkerUnknownCode)
		return a
	}
	if stack[0].name() != "" { // compiled Go keeps its g in this register
		a.goroutine.id = e.R14
	}
	if root := slices.IndexFunc(stack, func(s site) bool { return slices.Contains(roots, s.name()) }); root >= 0 {
		return r.descend(a, stack[:root+1])
	}
	if !slices.ContainsFunc(stack, func(s site) bool { return s.name() != "" }) {
		if callers := r.callersOfC(t, e.PID, e.SP); callers != nil {
			a = r.descend(a, callers)
			a.node = r.out.node(a.node, frame{measurement.MarkerModule << 1, measurement.MarkerOmittedCalls})
			return r.descend(a, stack)
		}
	}
	a.node = r.out.marker(measurement.MarkerPartialStack)
	if len(stack) >= deepestChain {
		r.out.losses[measurement.LossTooDeep]++
	} else {
		r.out.losses[measurement.LossNoFramePointer]++
	}
	return r.descend(a, stack)
}

// descend moves an activity down through frames that are listed innermost first.
func (r *recorder) descend(a activity, stack []site) activity {
	for _, s := range slices.Backward(stack) {
		if a.class == working {
			a.class = classes[s.name()]
		}
		if a.kind == "" && !startsGoroutines(s.name()) {
			a.kind = s.name()
		}
		if s.number == 0 {
			s.number = r.out.module(s.path, s.buildID, s.codeSum)
		}
		f := frame{s.number << 1, s.address}
		if s.call {
			f.where++
		}
		a.node = r.out.node(a.node, f)
	}
	return a
}

// sites returns a sample's stack, innermost first, as far as it is plausible.
func (p *process) sites(e *perfring.Record) (stack []site) {
	for i, address := range e.Chain {
		m := p.mappingAt(address)
		if m != nil && m.Path == "[vdso]" { // its caller says as much, and has a name
			continue
		}
		s, ok := m.site(address, i > 0)
		if !ok {
			break
		}
		stack = append(stack, s)
		if i > 0 {
			continue
		}
		if skipped, ok := skippedCaller(s, e); ok {
			if caller, ok := p.mappingAt(skipped).site(skipped, true); ok {
				stack = append(stack, caller)
			}
		}
	}
	return stack
}

// skippedCaller returns the return address of a function that has no frame, or has not
// set it up yet. The frame pointer is then still its caller's, so the chain omits that.
func skippedCaller(leaf site, e *perfring.Record) (address uint64, ok bool) {
	f, ok := leaf.function()
	if !ok {
		return 0, false
	}
	size, known := f.FrameSize(leaf.address)
	if framed := size > 0 && e.BP == e.SP+size-8; !known || framed || size/8 >= uint64(len(e.Stack)) {
		return 0, false
	}
	return e.Stack[size/8], true
}
