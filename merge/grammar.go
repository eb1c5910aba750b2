package merge

// How an address extends a stack does not depend on the whole stack, but only on
// the address before it and on the frames that the classifier still cares for.
// That pair is a tip. A program has far fewer tips than contexts, so all that is
// slow, from symbols to rules, is worked out once for each step from tip to tip.

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// maxSteps bounds the memory of a grammar, which starts afresh beyond it.
const maxSteps = 1 << 21

type tipID uint32

// tip is the innermost part of a stack of addresses.
type tip struct {
	location *cct.Location // of its innermost address
	suffix   cct.ContextID // its frames, in the grammar's own tree
	region   bool          // an OpenMP region is opened here
	opening  *opening      // or nil
}

// step leads on from a tip.
type step struct {
	from   tipID
	module int32
	value  uint64 // an address and its flag, or a frame
}

// outcome is what a step adds to a context, and where it leads.
type outcome struct {
	first, last uint32 // of added
	to          tipID
}

type grammar struct {
	tree       *cct.Tree // which numbers the added frames
	symbolizer Symbolizer
	classifier Classifier
	suffixes   *cct.Tree
	longer     map[link]cct.ContextID
	named      map[cct.FrameID]*cct.Location
	tips       []tip
	// For a sample at each tip: its state, or NumStates until resolved, and the frame that it adds, or 0.
	states []cct.State
	leaves []cct.FrameID
	tipIDs map[tip]tipID
	steps  map[step]outcome
	added  []cct.FrameID
}

type link struct {
	suffix cct.ContextID
	frame  cct.FrameID // of the suffixes
}

func newGrammar(tree *cct.Tree, o Options) *grammar {
	return &grammar{tree: tree, symbolizer: o.Symbolizer, classifier: o.Classifier, suffixes: cct.NewTree(),
		longer: map[link]cct.ContextID{}, named: map[cct.FrameID]*cct.Location{}, tipIDs: map[tip]tipID{},
		steps: map[step]outcome{}, tips: []tip{{location: &cct.Location{}}}, states: []cct.State{cct.NumStates},
		leaves: make([]cct.FrameID, 1)}
}

// follow takes the step to a node of a profile, and returns the frames that it adds.
func (g *grammar) follow(s step, p *cct.Profile, node cct.Node) (tipID, []cct.FrameID) {
	o, ok := g.steps[s]
	if !ok {
		o.first = uint32(len(g.added))
		to := g.extend(g.tips[s.from], g.locate(s, p, node))
		o.to, ok = g.tipIDs[to]
		if !ok {
			o.to = tipID(len(g.tips))
			g.tipIDs[to], g.tips = o.to, append(g.tips, to)
			g.states, g.leaves = append(g.states, cct.NumStates), append(g.leaves, 0)
		}
		o.last = uint32(len(g.added))
		g.steps[s] = o
	}
	return o.to, g.added[o.first:o.last]
}

func (g *grammar) locate(s step, p *cct.Profile, node cct.Node) *cct.Location {
	if node.Module != cct.Named {
		return g.symbolizer.Resolve(p.Modules[node.Module], node.Address)
	}
	id := cct.FrameID(s.value)
	if g.named[id] == nil {
		g.named[id] = &cct.Location{Frames: []cct.Frame{p.Frames[node.Address.Value]}}
	}
	return g.named[id]
}

// enter adds a frame to the step at hand, and returns the longer suffix.
func (g *grammar) enter(suffix cct.ContextID, f cct.Frame) cct.ContextID {
	g.added = append(g.added, g.tree.Intern(f))
	forgetful, ok := g.classifier.(Forgetful)
	if !ok {
		return g.suffixes.Child(suffix, f)
	}
	f.Call = cct.Position{}
	l := link{suffix, g.suffixes.Intern(f)}
	longer, ok := g.longer[l]
	if !ok {
		if forgetful.Forgets(append(g.suffixes.Path(suffix), f)) {
			suffix = 0
		}
		longer = g.suffixes.Extend(suffix, l.frame)
		g.longer[l] = longer
	}
	return longer
}

func (g *grammar) extend(from tip, location *cct.Location) tip {
	if to, ok := deferRegion(from, location); ok {
		return to
	}
	if o := from.opening; o != nil {
		from, location = tip{location: o.caller, suffix: from.suffix}, o.around(location)
	}
	if f := &location.Frames[0]; f.Kind == cct.Marker && f.Name == cct.RegionBody {
		return g.enterRegion(from)
	}
	if from.region { // the address of the body, which is as good as called from here
		return tip{location: &cct.Location{Position: from.location.Position, Callee: &location.Frames[0]},
			suffix: from.suffix}
	}
	if callee := from.location.Callee; callee != nil && !answers(location, *callee) {
		from = g.enterCallee(from)
	}
	suffix := from.suffix
	for i, frame := range location.Frames {
		if i == 0 && from.location.Wrapper {
			continue
		}
		if i == 0 && frame.Call == (cct.Position{}) {
			frame.Call = from.location.Position
		}
		suffix = g.enter(suffix, frame)
	}
	return tip{location: location, suffix: suffix}
}

// answers reports whether a location is in the function that a call named.
func answers(location *cct.Location, callee cct.Frame) bool {
	f := location.Frames[0]
	if callee.Module != "" {
		return f.Name == callee.Name && f.Symbol == callee.Symbol
	}
	return strings.TrimSuffix(f.Name, "@plt") == callee.Name || slices.Contains(location.Aliases, callee.Symbol)
}

// enterCallee restores a function that left the stack by a tail call.
func (g *grammar) enterCallee(from tip) tip {
	callee := *from.location.Callee
	if name, ok := strings.CutPrefix(callee.Name, "__wrap_"); ok {
		// in a static program the agent's stand-in has this name
		callee = cct.Frame{Kind: cct.Function, Name: name, Symbol: name}
	}
	callee.Call = from.location.Position
	return tip{location: &cct.Location{}, suffix: g.enter(from.suffix, callee)}
}

// enterRegion makes an OpenMP body the child of the code that opened the region.
func (g *grammar) enterRegion(from tip) tip {
	position, callee := from.location.Position, from.location.Callee
	if callee != nil && !rules.Is(*callee, rules.OpenMPCall) {
		from, position = g.enterCallee(from), cct.Position{}
	}
	return tip{location: &cct.Location{Position: position}, suffix: from.suffix, region: true}
}

// state returns that of a sample at a tip, after which leaves knows the tip too.
func (g *grammar) state(id tipID) cct.State {
	if g.states[id] == cct.NumStates {
		g.resolve(id)
	}
	return g.states[id]
}

func (g *grammar) resolve(id tipID) {
	t, before := g.tips[id], len(g.added)
	switch position := t.location.Position; {
	case t.location.Callee != nil: // in one of the agent's wrappers, whose frames are left out
		t.suffix = g.enterCallee(t).suffix
	case position.Line != 0:
		t.suffix = g.enter(t.suffix, cct.Frame{Kind: cct.Statement, Name: position.String(),
			Module: g.suffixes.Frame(t.suffix).Module, Source: position})
	}
	if len(g.added) > before {
		g.leaves[id] = g.added[before]
	}
	g.states[id] = g.classifier.Classify(g.suffixes.Path(t.suffix), t.location.Marks)
}
