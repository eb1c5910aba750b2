//go:build linux && amd64

package acceptance

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// codeFinder finds the codes of warnings in the source: strings that are given to a field
// named Code or a parameter named code, or whose method warning is called, directly or by
// a name. Its keys are PACKAGE.NAME.
type codeFinder struct {
	values     map[string][]string // the strings assigned to a name
	aliases    map[string]string   // the constant that a name stands for
	parameters map[string][]int    // where a function takes a code
	codes      []string
}

func qualified(pkg string, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return pkg + "." + e.Name
	case *ast.SelectorExpr:
		if owner, ok := e.X.(*ast.Ident); ok {
			return owner.Name + "." + e.Sel.Name
		}
	}
	return ""
}

// define notes what a name stands for: a string, or a function or its type.
func (f *codeFinder) define(name string, value ast.Node) {
	switch v := value.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(v.Value); err == nil && name != "" {
			f.values[name] = append(f.values[name], text)
		}
	case *ast.FuncLit:
		f.define(name, v.Type)
	case *ast.FuncType:
		var parameters []*ast.Ident
		for _, field := range v.Params.List {
			parameters = append(parameters, field.Names...)
		}
		if i := slices.IndexFunc(parameters, func(p *ast.Ident) bool { return p.Name == "code" }); i >= 0 {
			f.parameters[name] = append(f.parameters[name], i)
		}
	}
}

func (f *codeFinder) declarations(pkg string, node ast.Node) {
	switch n := node.(type) {
	case *ast.FuncDecl:
		f.define(qualified(pkg, n.Name), n.Type)
	case *ast.ValueSpec:
		for i, value := range n.Values {
			f.aliases[qualified(pkg, n.Names[i])] = qualified(pkg, value)
			f.define(qualified(pkg, n.Names[i]), value)
		}
	case *ast.AssignStmt:
		for i, value := range n.Rhs {
			f.define(qualified(pkg, n.Lhs[i]), value)
		}
	}
}

func (f *codeFinder) uses(pkg string, node ast.Node) {
	switch n := node.(type) {
	case *ast.KeyValueExpr:
		if qualified(pkg, n.Key) == pkg+".Code" {
			f.add(pkg, n.Value)
		}
	case *ast.CallExpr:
		places := f.parameters[qualified(pkg, n.Fun)]
		method, isMethod := n.Fun.(*ast.SelectorExpr)
		if isMethod && places == nil {
			places = f.parameters[qualified(pkg, method.Sel)]
		}
		if isMethod && method.Sel.Name == "warning" {
			f.add(pkg, method.X)
		}
		for i, argument := range n.Args {
			if slices.Contains(places, i) {
				f.add(pkg, argument)
			}
		}
	}
}

func (f *codeFinder) add(pkg string, e ast.Expr) {
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		f.codes = append(f.codes, strings.Trim(literal.Value, `"`))
	} else if name := qualified(pkg, e); name != "" {
		f.codes = slices.Concat(f.codes, f.values[name], f.values[f.aliases[name]])
	}
}

func warningCodes(t *testing.T) []string {
	var files []*ast.File
	require.NoError(t, filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != checkout && (name == "testdata" || strings.HasPrefix(name, ".")) {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var file *ast.File
			file, err = parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			files = append(files, file)
		}
		return err
	}))
	f := &codeFinder{values: map[string][]string{}, aliases: map[string]string{}, parameters: map[string][]int{}}
	for _, pass := range []func(string, ast.Node){f.declarations, f.uses} {
		for _, file := range files {
			for node := range ast.Preorder(file) {
				pass(file.Name.Name, node)
			}
		}
	}
	slices.Sort(f.codes)
	isCode := regexp.MustCompile(`^[a-z_]+$`).MatchString
	return slices.DeleteFunc(slices.Compact(f.codes), func(text string) bool { return !isCode(text) })
}

func TestTroubleshootingListsEveryWarning(t *testing.T) {
	_, section, _ := strings.Cut(manual(t)["docs/troubleshooting.md"], "\n## Warnings\n")
	section, _, _ = strings.Cut(section, "\n## ")
	firstCells := captures(regexp.MustCompile(`(?m)^\|([^|]*)`), section)
	given, listed := warningCodes(t), captures(inlineCode, strings.Join(firstCells, ""))
	assert.Empty(t, notIn(listed, given), "docs/troubleshooting.md lacks these warnings")
	assert.Empty(t, notIn(given, listed), "docs/troubleshooting.md lists these warnings, which nothing gives")
}

// notIn returns the words that a list lacks.
func notIn(list, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(list, word) })
}
