package names

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	// maxMangled bounds the demangler's recursion. Expression templates give
	// symbols of a few thousand bytes.
	maxMangled = 1 << 16
	// maxNameBits bounds a name to 1,024 bytes: a short symbol can expand
	// exponentially.
	maxNameBits = 10
	// maxWithTemplates is the length above which a name, no longer fitting on
	// a line of a report, loses its template arguments.
	maxWithTemplates = 100
)

// Display returns a symbol's name for people, without parameters, return type,
// hash or optimiser suffixes. The dialect is that of the code it comes from.
func Display(symbol string, dialect Dialect) string {
	stem, suffix := cutSuffix(Split(symbol).Function)
	if dialect != NotFortran && isNumber(strings.TrimPrefix(suffix, ".")) && stem != "" {
		return stem // gfortran numbers contained procedures
	}
	if name, ok := fortran(stem, dialect); ok {
		return name + suffix
	}
	if name := itaniumOrRust(stem) + suffix; name != "" {
		return name
	}
	return symbol
}

func itaniumOrRust(symbol string) string {
	if len(symbol) > maxMangled {
		return symbol[:1<<maxNameBits]
	}
	// Rust's older scheme looks like C++, and ends with a hash.
	if strings.HasPrefix(symbol, "_Z") && !hasRustHash(symbol) {
		return itanium(symbol)
	}
	return shortest(func(options ...demangle.Option) string { return demangle.Filter(symbol, options...) })
}

func hasRustHash(symbol string) bool {
	const length = len("17h0123456789abcdefE")
	return len(symbol) > length && strings.HasPrefix(symbol[len(symbol)-length:], "17h")
}

func itanium(symbol string) string {
	tree, err := demangle.ToAST(symbol, demangle.NoParams, demangle.NoABITags)
	if err != nil {
		return symbol
	}
	// The demangler keeps the parameters of a thunk's target.
	if special, ok := tree.(*demangle.Special); ok {
		if typed, ok := special.Val.(*demangle.Typed); ok {
			special.Val = typed.Name
		}
	}
	return shortest(func(options ...demangle.Option) string { return demangle.ASTToString(tree, options...) })
}

func shortest(render func(...demangle.Option) string) string {
	options := []demangle.Option{demangle.NoParams, demangle.NoEnclosingParams, demangle.NoABITags,
		demangle.MaxLength(maxNameBits)}
	if name := render(options...); len(name) <= maxWithTemplates {
		return name
	}
	return render(append(options, demangle.NoTemplateParams)...)
}
