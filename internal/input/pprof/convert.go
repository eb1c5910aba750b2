package pprof

import (
	"cmp"
	"debug/elf"
	"os"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// convert makes a profile of the samples of one rank.
func (r *run) convert(f *file, path string, samples []*profile.Sample, w readkit.Worker) (*cct.Profile, error) {
	l, err := f.arrange(r.assumed)
	if err != nil {
		return nil, err
	}
	if len(samples) == 0 {
		return nil, readkit.ErrNoSamples
	}
	if types := f.types(); types != r.types {
		return nil, readkit.FatalError("it measures %s, but %s measures %s; merge profiles of one kind", types,
			r.first, r.types)
	}
	b := readkit.NewBuilder(w.Rank, r.period, l.extra...)
	b.Reserve(min(len(f.Location), len(samples))*2, len(samples)*3)
	s := &stacks{run: r, builder: b, legacy: f.legacy, places: make([]place, 1, 2*len(samples)+1),
		steps: make(map[uint64]uint32, len(samples)), calls: make(map[uint64]readkit.FrameID, len(samples)/2),
		sites: make([]site, len(f.Location))}
	threads, unassigned := byThread(samples, w.Thread)
	costs := make([]int64, len(l.columns))
	var busiest int64
	for number, samples := range threads {
		if b.Err() != nil {
			break
		}
		stated := slices.ContainsFunc(samples, func(s *profile.Sample) bool { return state(s, number) < cct.NumStates })
		var total int64
		t := b.Thread(number)
		t.Nodes, t.Costs = make([]cct.ContextID, 0, len(samples)), make([]int64, 0, len(samples)*len(costs))
		for _, sample := range samples {
			if b.Err() != nil {
				break
			}
			for i, c := range l.columns {
				costs[i] = c.of(sample.Value)
			}
			total += costs[cct.Wall]
			if node := s.node(sample.Location); stated {
				t.AddIn(state(sample, number), node, costs...)
			} else {
				t.Add(node, costs...)
			}
		}
		busiest = max(busiest, total)
	}
	p, err := b.Finish()
	if err != nil {
		return nil, err
	}
	p.Program, p.Warnings = f.program(), r.checkSameRun(f)
	if unassigned > 0 {
		p.Warnings = append(p.Warnings, unlabelled(path, "thread"))
	}
	if f.DurationNanos > 0 && busiest-busiest/5 > f.DurationNanos {
		p.Warnings = append(p.Warnings,
			cct.Warning{Code: "pooled_threads", Message: "some profiles add up threads that ran at once, " +
				"so the seconds are those of all a rank's threads together; " +
				"label the samples with `thread` to tell them apart"})
	}
	return p, nil
}

// stacks turns lists of locations into nodes.
type stacks struct {
	run     *run
	builder *readkit.Builder
	legacy  bool
	places  []place
	steps   map[uint64]uint32          // from a place and a location to the next place
	calls   map[uint64]readkit.FrameID // a function, as called from a location
	sites   []site                     // by location
}

// place is a distinct stack of locations.
type place struct {
	node, leaf cct.ContextID
	via, next  uint32 // its first step, which is often its only one and is kept out of the map
}

// site remembers a location's last step, which spares most look-ups near the root.
type site struct {
	from, to  uint32
	inlined   []readkit.FrameID
	statement readkit.FrameID // plus one, or 0 if not yet known
}

// node returns the node for a sample's locations, which start with the innermost.
func (s *stacks) node(locations []*profile.Location) cct.ContextID {
	var at uint32
	var caller *profile.Location
	for i, l := range slices.Backward(locations) {
		if s.legacy && i == 0 && l.Address != 0 { // a sampled instruction, where all others are return addresses
			return s.address(s.places[at].node, l, false)
		}
		if s.builder.Err() != nil {
			return 0
		}
		site := &s.sites[l.ID]
		if site.to == 0 || site.from != at {
			site.from, site.to = at, s.step(at, caller, l)
		}
		at, caller = site.to, l
	}
	p := &s.places[at]
	if position := positionOf(caller); p.leaf == 0 && position.Line > 0 {
		site := &s.sites[caller.ID]
		if site.statement == 0 {
			site.statement = 1 + s.builder.AppendFrame(cct.Frame{Kind: cct.Statement, Name: position.String(),
				Module: moduleOf(caller), Source: position})
		}
		p.leaf = s.builder.Append(p.node, site.statement-1)
	}
	return cmp.Or(p.leaf, p.node)
}

// step returns the place that a location leads to, adding it if it is new.
func (s *stacks) step(at uint32, caller, l *profile.Location) uint32 {
	from, to := &s.places[at], uint32(len(s.places))
	switch key := uint64(at)<<32 | l.ID; {
	case from.next == 0:
		from.via, from.next = uint32(l.ID), to
	case from.via == uint32(l.ID):
		return from.next
	default:
		if known, ok := s.steps[key]; ok {
			return known
		}
		s.steps[key] = to
	}
	s.places = append(s.places, place{node: s.extend(from.node, caller, l)})
	return to
}

// extend adds a location's function, and then the calls inlined into it.
func (s *stacks) extend(node cct.ContextID, caller, l *profile.Location) cct.ContextID {
	if len(l.Line) == 0 {
		return s.address(node, l, s.legacy)
	}
	outer := l.Line[len(l.Line)-1].Function
	key, call := outer.ID, positionOf(caller)
	if call.Line > 0 {
		key |= (caller.ID + 1) << 32
	}
	frame, known := s.calls[key]
	if !known {
		frame = s.frame(outer, l, cct.Function, call)
		s.calls[key] = frame
	}
	node = s.builder.Append(node, frame)
	site := &s.sites[l.ID]
	for i := len(l.Line) - 2; i >= 0 && len(site.inlined) < len(l.Line)-1; i-- {
		site.inlined = append(site.inlined, s.frame(l.Line[i].Function, l, cct.Inlined, linePosition(l.Line[i+1])))
	}
	for _, frame := range site.inlined {
		node = s.builder.Append(node, frame)
	}
	return node
}

func (s *stacks) frame(function *profile.Function, l *profile.Location, kind cct.Kind,
	call cct.Position) readkit.FrameID {
	f := readkit.Function(cmp.Or(function.Name, function.SystemName))
	if f.Kind == cct.Function {
		f.Kind = kind
	}
	if f.Symbol == "" && function.SystemName != f.Name {
		f.Symbol = function.SystemName
	}
	f.Module, f.Source = moduleOf(l), cct.Position{File: function.Filename, Line: int(max(function.StartLine, 0))}
	if f.Kind != cct.Loop {
		f.Call = call
	}
	return s.builder.AppendFrame(f)
}

func moduleOf(l *profile.Location) string {
	if l.Mapping == nil {
		return ""
	}
	return l.Mapping.File
}

// positionOf returns the innermost line of a location, which may be nil.
func positionOf(l *profile.Location) cct.Position {
	if l == nil || len(l.Line) == 0 {
		return cct.Position{}
	}
	return linePosition(l.Line[0])
}

func linePosition(line profile.Line) cct.Position {
	if line.Line <= 0 || line.Function.Filename == "" {
		return cct.Position{}
	}
	return cct.Position{File: line.Function.Filename, Line: int(line.Line)}
}

// address leaves a location for the symbolizer to name. In the legacy format
// each return address has been moved back by one.
func (s *stacks) address(parent cct.ContextID, l *profile.Location, returns bool) cct.ContextID {
	m := l.Mapping
	if m == nil || m.File == "" || l.Address < m.Start {
		return s.builder.Child(parent, s.builder.Frame(readkit.Function(cct.UnknownCode)))
	}
	at := cct.Address{Value: s.run.linked(m.File, l.Address-m.Start+m.Offset), Return: returns}
	if returns {
		at.Value++
	}
	return s.builder.AppendAddress(parent, cct.Module{Path: m.File, BuildID: strings.ToLower(m.BuildID)}, at)
}

// linked returns the address that the linker gave to an offset in a binary. If
// the binary cannot be read, the offset serves as well to tell places apart.
func (r *run) linked(path string, offset uint64) uint64 {
	segments, known := r.segments.Load(path)
	if !known {
		segments, _ = r.segments.LoadOrStore(path, codeSegments(path))
	}
	for _, s := range segments.([]elf.ProgHeader) {
		if offset >= s.Off && offset-s.Off < s.Filesz {
			return offset - s.Off + s.Vaddr
		}
	}
	return offset
}

func codeSegments(path string) (segments []elf.ProgHeader) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	binary, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer binary.Close()
	for _, p := range binary.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			segments = append(segments, p.ProgHeader)
		}
	}
	return segments
}
