package structure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// describeAhead is how many functions each CPU may describe before their turn
// to be yielded. It evens out their sizes, and bounds the memory held.
const describeAhead = 32

// Node is a function, an inlined call or a loop, with what it holds.
type Node struct {
	Frame cct.Frame
	// Ranges hold its code and its children's, in order of address.
	Ranges []Range
	// Lines hold the code that is in no child and has a line, in order of address.
	Lines []Line
	// Children are in order of their first address.
	Children []*Node
}

// Range is the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

// Line is a range of code on one line of the source.
type Line struct {
	Range
	cct.Position
}

// Description is the structure of a whole binary. It is valid until its
// [Resolver] is closed.
type Description struct {
	Path    string
	BuildID string // or ""
	Debug   bool   // debug data was found

	binary    *binaryFile
	functions [][]*function // the pieces of each
}

// Describe opens the binary at a path. If name is not "", only functions with
// that name or symbol are described, and the OpenMP bodies in them. A name may
// leave out its namespaces, classes or module, and its template arguments.
func (r *Resolver) Describe(path, name string) (*Description, error) {
	b, err := r.files.load(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s cannot be read: %w", path, cause.Err)
	}
	d := &Description{Path: path, binary: b}
	if err == nil {
		err = guard(func() error {
			d.BuildID, d.Debug, d.functions = b.buildID, b.goTable != nil || b.debug() != nil, b.allFunctions()
			if name != "" {
				d.functions = slices.DeleteFunc(d.functions, func(pieces []*function) bool {
					return !b.isNamed(pieces[0], name)
				})
			}
			return nil
		})
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is not a usable binary: %w", path, err)
	case name != "" && len(d.functions) == 0:
		return nil, fmt.Errorf("%s has no function %q; if it was inlined everywhere, name a function that calls it",
			path, name)
	}
	return d, nil
}

// allFunctions returns the pieces of each function, in order of the address of
// its entry. Stubs for calls to other binaries are left out.
func (b *binaryFile) allFunctions() [][]*function {
	var starts []uint64
	for extent := range b.symbols.All() {
		starts = append(starts, extent.Start)
	}
	for i := range b.goTable.Len() {
		starts = append(starts, b.goTable.Func(i).Start)
	}
	for _, bounds := range b.unwind {
		if _, _, stub := b.machine.stubAt(bounds.End - 1); !stub && b.symbols.Find(bounds.Start) == nil {
			starts = append(starts, bounds.Start)
		}
	}
	slices.Sort(starts)
	var owners []*function
	pieces := map[*function][]*function{}
	for _, start := range slices.Compact(starts) {
		f := b.functionAt(start)
		if f == nil {
			continue
		}
		owner := b.ownerOf(f)
		if body, ok := parseOutlined(f.frame); ok && body.wrapped && b.funcInfoOf(f).Symbol != "" {
			owner = b.machine.forkSite(owner, true).in
		}
		pieces[owner] = append(pieces[owner], f)
		if owner == f {
			owners = append(owners, f)
		}
	}
	all := make([][]*function, len(owners))
	for i, owner := range owners {
		all[i] = pieces[owner]
	}
	return all
}

func (b *binaryFile) isNamed(f *function, name string) bool {
	matches := func(full string) bool {
		plain, _, _ := strings.Cut(full, "<")
		return full == name || strings.HasSuffix(full, "::"+name) || plain == name ||
			strings.HasSuffix(plain, "::"+name)
	}
	if _, ok := parseOutlined(f.frame); ok {
		if h := b.funcInfoOf(f); h.Name == name || matches(h.Host) {
			return true
		}
	}
	return matches(f.frame.Name) || f.frame.Symbol == name || slices.Contains(f.aliases, name)
}

// Functions yields the functions in order of address, working ahead on all CPUs.
// It ends after an error: that of the context, or of a damaged binary.
func (d *Description) Functions(ctx context.Context) iter.Seq2[*Node, error] {
	type result struct {
		node *Node
		err  error
	}
	return func(yield func(*Node, error) bool) {
		cpus := runtime.GOMAXPROCS(0)
		running := make(chan struct{}, cpus)
		var pending []chan result
		defer func() {
			for _, done := range pending {
				<-done
			}
		}()
		for next := 0; next < len(d.functions) || len(pending) > 0; {
			for ; next < len(d.functions) && len(pending) < describeAhead*cpus; next++ {
				done, pieces := make(chan result, 1), d.functions[next]
				pending = append(pending, done)
				go func() {
					running <- struct{}{}
					defer func() { <-running }()
					var r result
					if err := guard(func() error { r.node = d.binary.describe(pieces); return nil }); err != nil {
						r.err = fmt.Errorf("%s is not a usable binary: %w", d.Path, err)
					}
					done <- r
				}()
			}
			r := <-pending[0]
			pending = pending[1:]
			if ctx.Err() != nil {
				r = result{err: ctx.Err()}
			}
			if !yield(r.node, r.err) || r.err != nil {
				return
			}
		}
	}
}

// describe joins the scopeTables of a function's pieces. It keeps none of them.
func (b *binaryFile) describe(pieces []*function) *Node {
	type child struct {
		parent *Node
		frame  cct.Frame
	}
	root, known := &Node{Frame: b.frameOf(pieces[0])}, map[child]*Node{}
	for _, f := range pieces {
		n := b.buildScopes(f)
		nodes := []*Node{root} // by index in the scopeTable, plus one
		for _, node := range n.Nodes {
			c := child{nodes[node.Parent+1], node.frame(b.path)}
			if known[c] == nil {
				known[c] = &Node{Frame: c.frame}
				c.parent.Children = append(c.parent.Children, known[c])
			}
			nodes = append(nodes, known[c])
		}
		for i, row := range n.Rows {
			r := Range{row.Start, f.End}
			if i+1 < len(n.Rows) {
				r.End = n.Rows[i+1].Start
			}
			if own := nodes[row.Node+1]; row.Position.Line != 0 {
				own.Lines = append(own.Lines, Line{r, row.Position})
			}
			for node := row.Node; node != inFunction; node = n.Nodes[node].Parent {
				nodes[node+1].extend(r)
			}
			root.extend(r)
		}
	}
	return root
}

func (n *Node) extend(r Range) {
	if last := len(n.Ranges) - 1; last >= 0 && n.Ranges[last].End == r.Start {
		n.Ranges[last].End = r.End
	} else {
		n.Ranges = append(n.Ranges, r)
	}
}
