package merge

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// maxPlaces bounds the memory of a namer, which starts afresh beyond it.
const maxPlaces = 1 << 21

// namer turns stacks of addresses into contexts. Ranks share most of their
// stacks, so it remembers them.
type namer struct {
	tree       *cct.Tree
	symbolizer Symbolizer
	classifier Classifier
	modules    map[cct.Module]int32
	frames     map[cct.Frame]uint64
	known      map[step]uint32
	places     []place
	states     map[marked]cct.State
}

// step leads from one place to the next.
type step struct {
	from   uint32
	module int32
	value  uint64 // an address and its flag, or a frame
}

// place is a stack of addresses.
type place struct {
	location *cct.Location // of its innermost address
	context  cct.ContextID // the innermost frame of that
	leaf     metrics.Key   // for a sample taken here, once resolved
	resolved bool
	region   bool // an OpenMP region is opened here
}

type marked struct {
	context cct.ContextID
	marks   cct.Marks
}

func newNamer(tree *cct.Tree, o Options) *namer {
	return &namer{tree: tree, symbolizer: o.Symbolizer, classifier: o.Classifier,
		modules: map[cct.Module]int32{}, frames: map[cct.Frame]uint64{}, states: map[marked]cct.State{}}
}

func intern[K comparable, V int32 | uint64](table map[K]V, keys []K) []V {
	ids := make([]V, len(keys))
	for i, key := range keys {
		id, ok := table[key]
		if !ok {
			id = V(len(table))
			table[key] = id
		}
		ids[i] = id
	}
	return ids
}

// locate returns the place of each node of a profile. They are valid until the next call.
func (n *namer) locate(p *cct.Profile) []uint32 {
	if len(n.places) == 0 || len(n.places) > maxPlaces {
		n.known, n.places = map[step]uint32{}, []place{{location: &cct.Location{}}}
	}
	modules, frames := intern(n.modules, p.Modules), intern(n.frames, p.Frames)
	places := make([]uint32, len(p.Nodes))
	for i := 1; i < len(p.Nodes); i++ {
		node := p.Nodes[i]
		s := step{from: places[node.Parent], module: cct.Named}
		if node.Module == cct.Named {
			s.value = frames[node.Address.Value]
		} else {
			s.module, s.value = modules[node.Module], node.Address.Value<<1
			if node.Address.Return {
				s.value++
			}
		}
		at, ok := n.known[s]
		if !ok {
			at = uint32(len(n.places))
			n.places = append(n.places, n.extend(n.places[s.from], p, node))
			n.known[s] = at
		}
		places[i] = at
	}
	return places
}

func (n *namer) extend(from place, p *cct.Profile, node cct.Node) place {
	var location *cct.Location
	if node.Module == cct.Named {
		frame := p.Frames[node.Address.Value]
		if frame.Kind == cct.Marker && frame.Name == cct.RegionBody {
			return n.enterRegion(from)
		}
		location = &cct.Location{Frames: []cct.Frame{frame}}
	} else {
		location = n.symbolizer.Resolve(p.Modules[node.Module], node.Address)
	}
	if from.region { // the address of the body, which is as good as called from here
		return place{location: &cct.Location{Position: from.location.Position, Callee: &location.Frames[0]}, context: from.context}
	}
	if callee := from.location.Callee; callee != nil && !answers(location, *callee) {
		from = n.enterCallee(from)
	}
	context := from.context
	for i, frame := range location.Frames {
		if i == 0 && from.location.Wrapper {
			continue
		}
		if i == 0 && frame.Call == (cct.Position{}) {
			frame.Call = from.location.Position
		}
		context = n.tree.Child(context, frame)
	}
	return place{location: location, context: context}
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
func (n *namer) enterCallee(from place) place {
	callee := *from.location.Callee
	if name, ok := strings.CutPrefix(callee.Name, "__wrap_"); ok { // in a static program the agent's stand-in has this name
		callee = cct.Frame{Kind: cct.Function, Name: name, Symbol: name}
	}
	callee.Call = from.location.Position
	return place{location: &cct.Location{}, context: n.tree.Child(from.context, callee)}
}

// enterRegion makes an OpenMP body the child of the code that opened the region.
func (n *namer) enterRegion(from place) place {
	callee := from.location.Callee
	if callee != nil && !strings.Contains(callee.Name, "GOMP_") && !strings.Contains(callee.Name, "__kmpc_") {
		from = n.enterCallee(from)
	}
	return place{location: &cct.Location{Position: from.location.Position}, context: from.context, region: true}
}

// key returns the context and state of a sample taken at a place.
func (n *namer) key(at uint32) metrics.Key {
	if p := &n.places[at]; p.resolved {
		return p.leaf
	}
	return n.resolve(&n.places[at])
}

func (n *namer) resolve(p *place) metrics.Key {
	context := p.context
	switch position := p.location.Position; {
	case p.location.Callee != nil: // in one of the agent's wrappers, whose frames are left out
		context = n.enterCallee(*p).context
	case position.Line != 0:
		context = n.tree.Child(context, cct.Frame{Kind: cct.Statement, Name: position.String(),
			Module: n.tree.Frame(context).Module, Source: position})
	}
	m := marked{context, p.location.Marks}
	state, ok := n.states[m]
	if !ok {
		state = n.classifier.Classify(n.tree.Path(context), m.marks)
		n.states[m] = state
	}
	p.leaf, p.resolved = metrics.Key{Context: context, State: state}, true
	return p.leaf
}
