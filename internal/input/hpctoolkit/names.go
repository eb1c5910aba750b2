package hpctoolkit

import (
	"path"
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

var (
	clones     = regexp.MustCompile(`( \[clone [^\]]*\])+$`)
	qualifiers = regexp.MustCompile(`\)( const| volatile| &&?)+$`)
	regionBody = regexp.MustCompile(`\._omp_fn\.\d+`)
)

// isPlaceholder recognises a runtime's state that hpcrun records in place of a stack, such as <omp idle>.
func isPlaceholder(name string) bool { return strings.HasPrefix(name, "<omp ") }

// functionFrame names a function as hpcimb's own measurements do, so that the rules
// fit and the two can be compared. HPCToolkit adds the parameters to a name, and
// the binary if it has no debug data.
func functionFrame(name, module string, offset uint64, source cct.Position) cct.Frame {
	name = strings.TrimSuffix(name, " ["+path.Base(module)+"]")
	if name == "" || strings.HasPrefix(name, "<unknown procedure>") {
		return unnamed(module, offset)
	}
	f := readkit.Function(name)
	f.Module, f.Source = module, source
	if f.Kind == cct.Loop {
		f.Kind = cct.Function
	}
	plain := withoutParameters(clones.ReplaceAllString(f.Name, ""))
	if regionBody.MatchString(name) {
		plain = "parallel region in " + regionBody.ReplaceAllString(plain, "")
		if source.Line > 0 {
			plain += " at " + source.String()
		}
	}
	if plain != f.Name && plain != "" && module != "" {
		f.Name, f.Symbol = plain, name
	}
	return f
}

func withoutParameters(name string) string {
	bare := qualifiers.ReplaceAllString(name, ")")
	if !strings.HasSuffix(bare, ")") {
		return name
	}
	for i, depth := len(bare)-1, 0; i > 0; i-- {
		if bare[i] == ')' {
			depth++
		} else if bare[i] == '(' {
			depth--
			if depth == 0 && !strings.HasSuffix(bare[:i], "operator") {
				return bare[:i]
			} else if depth == 0 {
				break
			}
		}
	}
	return name
}
