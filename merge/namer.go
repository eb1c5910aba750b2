package merge

import (
	"math/bits"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// Ranks share most of their stacks. The cache has this many entries for each
	// node of a profile, so that few of those stacks push each other out.
	cacheRoom    = 16
	maxCacheBits = 20
)

// namer turns stacks of addresses into contexts.
type namer struct {
	*grammar
	options Options
	modules map[cct.Module]int32
	cache   []cached
	places  []place // for each node of the profile at hand
}

// place is where a stack of addresses leads.
type place struct {
	context cct.ContextID // of its innermost frame
	leaf    cct.ContextID // of a sample taken there, or 0 if that is not known yet
	tip     tipID
}

// cached is half a cache line. Its tip is 0 while it is empty.
type cached struct {
	step
	parent cct.ContextID
	place
}

func newNamer(tree *cct.Tree, o Options) *namer {
	return &namer{grammar: newGrammar(tree, o), options: o, modules: map[cct.Module]int32{}}
}

// forget is for when the tree has lost its contexts.
func (n *namer) forget() { clear(n.cache) }

// prepare returns the namer's own numbers for a profile's modules and frames.
func (n *namer) prepare(p *cct.Profile) (modules []int32, frames []cct.FrameID) {
	if len(n.steps) > maxSteps {
		n.grammar = newGrammar(n.tree, n.options)
		n.forget()
	}
	if size := 1 << min(bits.Len(uint(len(p.Nodes)*cacheRoom)), maxCacheBits); size > len(n.cache) {
		n.cache = make([]cached, size)
	}
	for _, m := range p.Modules {
		if _, ok := n.modules[m]; !ok {
			n.modules[m] = int32(len(n.modules))
		}
		modules = append(modules, n.modules[m])
	}
	for _, f := range p.Frames {
		frames = append(frames, n.tree.Intern(f))
	}
	return modules, frames
}

// read finds the places of a profile's nodes, for key.
func (n *namer) read(p *cct.Profile) {
	modules, frames := n.prepare(p)
	shift := 64 - bits.TrailingZeros(uint(len(n.cache)))
	n.places = append(n.places[:0], place{})
	for _, node := range p.Nodes[1:] {
		from := n.places[node.Parent]
		s := step{from: from.tip, module: cct.Named}
		if node.Module == cct.Named {
			s.value = uint64(frames[node.Address.Value])
		} else if s.module, s.value = modules[node.Module], node.Address.Value<<1; node.Address.Return {
			s.value++
		}
		const spread, mix = 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93
		c := &n.cache[((uint64(from.context)<<32|uint64(from.tip))*spread^s.value)*mix>>shift]
		if c.step != s || c.parent != from.context || c.tip == 0 {
			*c = cached{s, from.context, n.reach(from.context, s, p, node)}
		}
		n.places = append(n.places, c.place)
	}
}

func (n *namer) reach(context cct.ContextID, s step, p *cct.Profile, node cct.Node) place {
	tip, frames := n.follow(s, p, node)
	for _, frame := range frames {
		context = n.tree.Extend(context, frame)
	}
	at := place{context: context, tip: tip}
	if node.Module != cct.Named && !node.Address.Return { // that is where samples are taken
		at.leaf = n.leaf(at)
	}
	return at
}

func (n *namer) leaf(at place) cct.ContextID {
	if frame := n.end(at.tip).frame; frame != 0 {
		return n.tree.Extend(at.context, frame)
	}
	return at.context
}

// key returns the context and state of a sample taken at a node of the last profile read.
func (n *namer) key(node cct.ContextID) metrics.Key {
	at := &n.places[node]
	if at.leaf == 0 {
		at.leaf = n.leaf(*at)
	}
	return metrics.Key{Context: at.leaf, State: n.end(at.tip).state}
}
