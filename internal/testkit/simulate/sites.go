package simulate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// site is a line of the program that calls MPI.
type site struct {
	function waits.Function
	number   uint64
	samples  *stacks
	stack    string // down to the function of MPI
	// The places of samples are made when they are first needed.
	wait, copy place
}

// waiting returns where a thread is while it waits in the call.
func (s *site) waiting() place {
	if s.wait.node == 0 {
		s.wait = s.samples.at(s.stack + progress)
	}
	return s.wait
}

// packing returns where it is while it copies a message.
func (s *site) packing() place {
	if s.copy.node == 0 {
		s.copy = s.samples.at(s.stack + packing)
	}
	return s.copy
}

// sites are those of a run. Their stacks are a tree of their own, so that a profile without calls has no sign of them.
type sites struct {
	*stacks
	known map[[2]string]*site
	list  []cct.Site
}

// site returns the one line on which some calls below main, which may be none, call a function of MPI.
func (m *machine) site(calls, function string) *site {
	key := [2]string{calls, function}
	if s := m.sites.known[key]; s != nil {
		return s
	}
	caller := strings.TrimSuffix("main;"+calls, ";")
	s := &site{function: waits.FunctionNamed(function), number: uint64(len(m.sites.list) + 1), samples: m.stacks,
		stack: caller + ";mpi:" + function}
	source := m.sites.frames[m.sites.nodes[m.sites.at(caller).node].Address.Value].Source
	source.Line += int(s.function)
	line := m.sites.add(m.sites.at(caller),
		cct.Frame{Kind: cct.Statement, Name: fmt.Sprint(source), Module: programPath, Source: source})
	m.sites.list = append(m.sites.list, cct.Site{Number: s.number, Context: line.node})
	m.sites.known[key] = s
	return s
}

// addTo gives a profile the sites that its threads have used, and their stacks. It may append to its lists.
func (s *sites) addTo(p *cct.Profile, totals []waits.Total) {
	lastNode, frames := cct.ContextID(len(p.Nodes)-1), uint64(len(p.Frames))
	for _, n := range s.nodes[1:] {
		if n.Parent != 0 {
			n.Parent += lastNode
		}
		n.Address.Value += frames
		p.Nodes = append(p.Nodes, n)
	}
	p.Frames = append(p.Frames, s.frames...)
	for _, used := range s.list {
		if slices.ContainsFunc(totals, func(t waits.Total) bool { return t.Site == used.Number }) {
			used.Context += lastNode
			p.Sites = append(p.Sites, used)
		}
	}
}
