package gotrace

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// shallowestCut is a little under the 64 frames to which the runtime cuts a CPU sample.
const shallowestCut = 60

// scaffold matches the frames above a goroutine's function, which only some kinds of event show.
var scaffold = regexp.MustCompile(`^runtime\.(goexit|main)$|\.gowrap\d+$`)

// blocking matches the standard library's functions in which goroutines stop.
var blocking = regexp.MustCompile(`^(runtime|sync|syscall|time|os|net|internal/[\w/]+)\.`)

// framesOf returns a stack from the goroutine's function inwards.
func framesOf(stack trace.Stack) []trace.StackFrame {
	frames := slices.Collect(stack.Frames())
	slices.Reverse(frames)
	for len(frames) > 0 && scaffold.MatchString(frames[0].Func) {
		frames = frames[1:]
	}
	return frames
}

func position(f trace.StackFrame) cct.Position {
	return cct.Position{File: f.File, Line: int(min(f.Line, math.MaxInt32))}
}

// tree turns stacks into nodes. Each site has a branch of its own, called from its `go` statement.
type tree struct {
	*readkit.Builder
	parents []cct.ContextID
	sources map[string]cct.Position // where the entry functions begin
	known   map[siteStack]place
}

type siteStack struct {
	site  *site
	stack trace.Stack
}

// place is where a stack leads. It is zero for one that says nothing of its goroutine.
type place struct {
	function, line cct.ContextID
	caller         cct.ContextID // the last function outside the runtime and the packages that block
	callerLine     int
}

func newTree(b *readkit.Builder, c *firstPass) *tree {
	t := &tree{Builder: b, parents: []cct.ContextID{0}, sources: map[string]cct.Position{},
		known: map[siteStack]place{}}
	for _, s := range c.sites {
		if old, seen := t.sources[s.entry]; !seen || s.source.Line < old.Line {
			t.sources[s.entry] = s.source
		}
	}
	return t
}

func (t *tree) child(parent cct.ContextID, f cct.Frame) cct.ContextID {
	node := t.Child(parent, t.Frame(f))
	if int(node) == len(t.parents) {
		t.parents = append(t.parents, parent)
	}
	return node
}

func (t *tree) marker(parent cct.ContextID, name string) cct.ContextID {
	return t.child(parent, cct.Frame{Kind: cct.Marker, Name: name})
}

func (t *tree) function(parent cct.ContextID, name, file string, call cct.Position) cct.ContextID {
	source, known := t.sources[name]
	if parent == 0 && isGoWrapper(name) { // the user knows it by the line that called it
		source = call
	} else if !known {
		source.File = file
	}
	return t.child(parent, cct.Frame{Kind: cct.Function, Name: name, Source: source, Call: call})
}

// home returns the node of a site's function.
func (t *tree) home(s *site) cct.ContextID {
	if s.home == 0 {
		s.home = t.function(0, s.entry, s.source.File, s.statement)
	}
	return s.home
}

func (t *tree) place(s *site, stack trace.Stack) place {
	if stack == trace.NoStack {
		return place{}
	}
	at, known := t.known[siteStack{s, stack}]
	if !known {
		at = t.descend(s, framesOf(stack))
		t.known[siteStack{s, stack}] = at
	}
	return at
}

func (t *tree) descend(s *site, frames []trace.StackFrame) place {
	var node cct.ContextID
	call := s.statement
	switch {
	case len(frames) == 0:
		return place{}
	case frames[0].Func == s.entry:
	case len(frames) >= shallowestCut:
		node, call = t.marker(t.home(s), cct.OmittedCalls), cct.Position{}
	case strings.HasPrefix(frames[0].Func, "runtime."): // on the scheduler's stack
		return place{}
	}
	var at place
	for depth, f := range frames {
		node, call = t.function(node, f.Func, f.File, call), position(f)
		if !blocking.MatchString(f.Func) {
			at.caller, at.callerLine = node, call.Line
			if depth == 1 && isGoWrapper(frames[0].Func) {
				s.home = node // all that a launcher does is call this
			}
		}
	}
	at.function, at.line = node, node
	if call.Line != 0 && call.File != "" {
		at.line = t.child(node, cct.Frame{Kind: cct.Statement, Name: call.String(), Source: call})
	}
	return at
}

// between returns the function that a goroutine stayed in from one place to another, or 0 if there is no telling.
func (t *tree) between(from, to place) cct.ContextID {
	if from.caller == to.caller && to.callerLine <= from.callerLine { // some loop went round
		return 0
	}
	return t.common(from.caller, to.caller)
}

// common returns the deepest node that holds both.
func (t *tree) common(a, b cct.ContextID) cct.ContextID {
	for a != b {
		a, b = min(a, b), t.parents[max(a, b)]
	}
	return a
}
