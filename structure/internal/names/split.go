// Package names turns the names that compilers give functions into the names
// that people gave them.
package names

import (
	"strings"
)

// Parts is a symbol taken apart at the suffixes that optimisers add.
type Parts struct {
	// Function is the symbol without them.
	Function string
	// Rename is the suffix, such as ".lto_priv.0", with which link-time
	// optimisation tells static functions of one name apart.
	Rename string
	// Piece says that the code was split off or cloned from Function.
	Piece bool
}

// Split takes a symbol apart. Outlined OpenMP bodies are functions of their
// own, not pieces.
func Split(symbol string) Parts {
	stem, suffix := cutSuffix(symbol)
	if suffix == "" {
		return Parts{Function: symbol}
	}
	p := Parts{Function: stem}
	words := strings.Split(suffix, ".")[1:]
	for i := 0; i < len(words); i++ {
		word, number := words[i], ""
		if i+1 < len(words) && isNumber(words[i+1]) {
			i++
			number = "." + words[i]
		}
		switch word {
		case "cold", "part", "constprop", "isra", "localalias", "specialized":
			p.Piece = true
		case "lto_priv", "llvm":
			if !p.Piece { // otherwise the piece was renamed, not its function
				p.Rename = "." + word + number
			}
		default:
			p.Function += "." + word + number
		}
	}
	return p
}

// cutSuffix cuts a symbol before the first dot that is not part of its name.
func cutSuffix(symbol string) (stem, suffix string) {
	dot := strings.IndexByte(symbol, '.')
	if dot < 0 {
		return symbol, ""
	}
	if strings.HasPrefix(symbol, "_ZN") {
		// Rust's older scheme has dots inside names, which end with a hash.
		const hashLength = len("17h0123456789abcdefE")
		i := strings.LastIndex(symbol, "17h")
		if i >= 0 && i+hashLength <= len(symbol) && symbol[i+hashLength-1] == 'E' {
			dot = i + hashLength
		}
	}
	if dot < len(symbol) && symbol[dot] != '.' {
		return symbol, ""
	}
	return symbol[:dot], symbol[dot:]
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
