package design

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// plain reports whether the statement in a header only defines variables, or is Go's usual call and test of its
// error. That may set variables, but no field or element.
func plain(header ast.Stmt) bool {
	assignment, ok := header.(*ast.AssignStmt)
	if !ok {
		return header == nil
	}
	if assignment.Tok == token.DEFINE {
		return true
	}
	var last string
	for _, target := range assignment.Lhs {
		variable, ok := target.(*ast.Ident)
		if !ok {
			return false
		}
		last = variable.Name
	}
	return last == "err"
}

func TestHeadersHaveNoSideEffects(t *testing.T) {
	positions := token.NewFileSet()
	for _, p := range list(t, module+"...") {
		paths, err := filepath.Glob(filepath.Join(p.Dir, "*.go"))
		require.NoError(t, err)
		for _, path := range paths {
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			for node := range ast.Preorder(file) {
				var header ast.Stmt
				switch statement := node.(type) {
				case *ast.IfStmt:
					header = statement.Init
				case *ast.SwitchStmt:
					header = statement.Init
				}
				if !plain(header) {
					t.Errorf("%s: put this statement on a line of its own", positions.Position(header.Pos()))
				}
			}
		}
	}
}
