package design

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "add what is newly exported to "+promises)

const promises = "testdata/api.txt"

func TestTheAPIIsAsPromised(t *testing.T) {
	text, err := os.ReadFile(promises)
	require.NoError(t, err)
	promised, exported := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), api(t)
	if *update { // it removes nothing
		promised = slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, exported))))
		require.NoError(t, os.WriteFile(promises, []byte(strings.Join(promised, "\n")+"\n"), 0o666))
	}
	for _, line := range promised {
		assert.True(t, slices.Contains(exported, line),
			"%q is removed or changed, which breaks the release's promise; keep it as it was", line)
	}
	for _, line := range exported {
		assert.True(t, slices.Contains(promised, line),
			"%q would be a promise for ever; unexport it, or run this test with -update", line)
		assert.NotContains(t, line, "/internal/", "an outsider cannot name that type")
	}
}

// api returns a line for each exported name, field and method of the public packages.
func api(t *testing.T) (lines []string) {
	var public []string
	for _, p := range list(t, module+"...") {
		if p.Name != "main" && !strings.Contains(p.ImportPath, "/internal/") {
			public = append(public, p.ImportPath)
		}
	}
	compiled := map[string]string{}
	for _, p := range list(t, append([]string{"-export"}, public...)...) {
		compiled[p.ImportPath] = p.Export
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	for _, path := range public {
		p, err := packages.Import(path)
		require.NoError(t, err)
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				for _, line := range describe(p.Scope().Lookup(name)) {
					lines = append(lines, p.Name()+"."+name+line)
				}
			}
		}
	}
	return lines
}

// describe returns what follows an object's name in each of its lines.
func describe(object types.Object) []string {
	switch o := object.(type) {
	case *types.Const:
		return []string{" const " + spell(o.Type()) + " = " + o.Val().ExactString()}
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			return describeType(named)
		}
		return []string{" type = " + spell(types.Unalias(o.Type()))}
	case *types.Var:
		return []string{" var " + spell(o.Type())}
	}
	return []string{" " + spell(object.Type())}
}

func describeType(named *types.Named) (lines []string) {
	for m := range named.Methods() {
		if m.Exported() {
			lines = append(lines,
				fmt.Sprintf(".%s (%s) %s", m.Name(), spell(m.Signature().Recv().Type()), spell(m.Type())))
		}
	}
	fields, ok := named.Underlying().(*types.Struct)
	if !ok { // an interface is one line, since a new method breaks those who implement it
		return append(lines, " type "+spell(named.Underlying()))
	}
	for i := range fields.NumFields() {
		if f := fields.Field(i); f.Exported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf(".%s %s %s", f.Name(), spell(f.Type()), fields.Tag(i))))
		}
	}
	return append(lines, " type struct")
}

// spell gives internal packages their whole paths.
func spell(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return p.Path()
		}
		return p.Name()
	})
}
