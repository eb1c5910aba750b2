package design

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// promises lists the Go API: what the manual shows, and what that needs. Lines are added by hand, and never removed.
const promises = "testdata/api.txt"

func promised(t *testing.T) []string {
	text, err := os.ReadFile(promises)
	require.NoError(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// qualified matches a name of one of the packages outside internal.
var qualified = regexp.MustCompile(`\b(?:blame|cct|merge|metrics|plots|sampler|structure)\.[A-Z]\w*`)

func TestTheAPIIsAsPromised(t *testing.T) {
	exported := api(t)
	for _, line := range promised(t) {
		assert.True(t, slices.Contains(exported, line),
			"%q is removed or changed, which breaks the release's promise; keep it as it was", line)
	}
}

func TestWhatTheManualShowsIsPromisedWithAllThatItNeeds(t *testing.T) {
	lines := promised(t)
	shown := strings.Join(lines, "\n")
	pages, err := filepath.Glob("../../../docs/*.md")
	require.NoError(t, err)
	for _, path := range append(pages, "../../../blame/example_test.go") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		if name := filepath.Base(path); name != "architecture.md" && name != "formats.md" { // these describe the code
			shown += string(text)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(qualified.FindAllString(shown, -1)))) {
		assert.True(t, slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+" ") }),
			"%s is shown or needed, but is not in %s", name, promises)
	}
}

func TestNothingIsExportedInVain(t *testing.T) {
	needed := promised(t)
	for _, p := range list(t, module+"...") {
		paths, err := filepath.Glob(filepath.Join(p.Dir, "*.go"))
		require.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			if !strings.HasSuffix(path, "_test.go") {
				needed = append(needed, string(text))
			}
		}
	}
	exported := api(t)
	for _, line := range exported { // a type is needed by what mentions it, and a constant by its type
		name, rest, _ := strings.Cut(line, " ")
		needed = append(needed, rest)
		if qualified.MatchString(rest) && strings.HasPrefix(rest, "const") {
			needed = append(needed, name)
		}
	}
	used := qualified.FindAllString(strings.Join(needed, "\n"), -1)
	for _, line := range exported {
		name := qualified.FindString(line)
		assert.True(t, slices.Contains(used, name), "no other package uses %s; unexport it", name)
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
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok {
			return describeType(named)
		}
	case *types.Var:
		return []string{" var " + spell(o.Type())}
	}
	return []string{" " + spell(object.Type())}
}

func describeType(named *types.Named) (lines []string) {
	for m := range named.Methods() {
		if m.Exported() {
			lines = append(lines, "."+m.Name()+" "+spell(m.Type()))
		}
	}
	fields, ok := named.Underlying().(*types.Struct)
	if !ok { // an interface's methods are one line, since a new one breaks those who implement it
		return append(lines, " type", " type "+spell(named.Underlying()))
	}
	for i := range fields.NumFields() {
		if f := fields.Field(i); f.Exported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf(".%s %s %s", f.Name(), spell(f.Type()), fields.Tag(i))))
		}
	}
	return append(lines, " type")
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
