package export

import (
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// pprofTables numbers a profile's strings, mappings, functions and locations as they are first used.
//
// A location is a function with the inlined calls and loops within it, each at
// the line where the next begins. A source line is no frame, but the last line.
type pprofTables struct {
	tree      *cct.Tree
	encoded   message
	strings   map[string]int64
	mappings  map[string]int64
	functions map[string]int64 // by their encoding, as are the locations
	locations map[string]int64
	// For each context, the location of a sample there and that of the call which led to it; or 0.
	own, caller []int64
}

func newPprofTables(tree *cct.Tree, program string) *pprofTables {
	t := &pprofTables{tree: tree, strings: map[string]int64{}, mappings: map[string]int64{},
		functions: map[string]int64{}, locations: map[string]int64{}, own: make([]int64, tree.Len()),
		caller: make([]int64, tree.Len())}
	t.text("")
	i := slices.IndexFunc(tree.Frames(), func(f cct.Frame) bool { return filepath.Base(f.Module) == program })
	if i >= 0 {
		program = tree.Frames()[i].Module
	}
	t.mapping(program) // the first is taken for the program
	return t
}

func (t *pprofTables) text(s string) int64 {
	id, ok := t.strings[s]
	if !ok {
		id = int64(len(t.strings))
		t.strings[s], t.encoded = id, t.encoded.bytes(profileString, []byte(textfmt.Text(s)))
	}
	return id
}

// entry returns the id of a message that lacks only that, its first field.
func (t *pprofTables) entry(field protowire.Number, known map[string]int64, m message) int64 {
	id, ok := known[string(m)]
	if !ok {
		id = int64(len(known) + 1)
		known[string(m)], t.encoded = id, t.encoded.bytes(field, m.number(1, id))
	}
	return id
}

func (t *pprofTables) mapping(module string) int64 {
	if module == "" {
		return 0
	}
	// No addresses or build id. It has functions, files, lines and inlined calls, so pprof needs no binary.
	return t.entry(profileMapping, t.mappings, numbers(0, 0, 0, 0, t.text(module), 0, 1, 1, 1, 1))
}

func (t *pprofTables) function(f cct.Frame) int64 {
	return t.entry(profileFunction, t.functions,
		numbers(0, t.text(f.Name), t.text(f.Symbol), t.text(f.Source.File), int64(f.Source.Line)))
}

// within reports whether a context shares its parent's location.
func (t *pprofTables) within(id cct.ContextID) bool {
	kind := t.tree.Frame(id).Kind
	return t.tree.Parent(id) != 0 && (kind == cct.Inlined || kind == cct.Loop || kind == cct.Statement)
}

// entered returns the line of its parent at which a frame begins.
func entered(f cct.Frame) cct.Position {
	if f.Kind == cct.Loop || f.Kind == cct.Statement {
		return f.Source
	}
	return f.Call
}

func (t *pprofTables) location(id cct.ContextID, at cct.Position) int64 {
	const mappingField, lineField = 2, 4
	var m message
	for ; ; id = t.tree.Parent(id) {
		f := t.tree.Frame(id)
		if at.File != f.Source.File { // pprof would take it for a line of the function's own file
			at.Line = 0
		}
		if f.Kind != cct.Statement || !t.within(id) {
			m = m.bytes(lineField, numbers(t.function(f), int64(at.Line)))
		}
		at = entered(f)
		if !t.within(id) {
			return t.entry(profileLocation, t.locations, m.number(mappingField, t.mapping(f.Module)))
		}
	}
}

// appendStack appends the locations of a context, innermost first.
func (t *pprofTables) appendStack(list message, id cct.ContextID) message {
	if t.own[id] == 0 {
		t.own[id] = t.location(id, cct.Position{})
	}
	for list = list.varint(t.own[id]); t.tree.Parent(id) != 0; id = t.tree.Parent(id) {
		if t.caller[id] == 0 {
			t.caller[id] = -1
			if !t.within(id) { // -1 says that no call led here
				t.caller[id] = t.location(t.tree.Parent(id), entered(t.tree.Frame(id)))
			}
		}
		if t.caller[id] > 0 {
			list = list.varint(t.caller[id])
		}
	}
	return list
}
