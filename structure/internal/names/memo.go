package names

import (
	"strings"
	"sync"
)

// Memo remembers demangled names, which cost tens of microseconds each and are
// met in the symbol table and again in every unit that inlines them. It is safe
// for concurrent use, and the zero value is empty.
type Memo struct {
	mu    sync.Mutex
	known map[string]string
}

// IsMangled reports whether a symbol is mangled as those of C++ and Rust are.
func IsMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

// Display is like the function [Display].
func (m *Memo) Display(symbol string, dialect Dialect) string {
	if !IsMangled(symbol) || strings.Contains(symbol, ".") && dialect != NotFortran {
		return Display(symbol, dialect)
	}
	m.mu.Lock()
	name, ok := m.known[symbol]
	m.mu.Unlock()
	if ok {
		return name
	}
	name = Display(symbol, dialect)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		m.known = map[string]string{}
	}
	m.known[symbol] = name
	return name
}
