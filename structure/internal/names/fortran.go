package names

import (
	"path"
	"strings"
)

// Dialect is what is known of the Fortran in some code. Some of Fortran's
// symbols could as well be C's, and are demangled only on this evidence. Of two
// dialects, the greater says more.
type Dialect uint8

// The dialects.
const (
	NotFortran Dialect = iota
	Fortran            // by an unknown compiler
	gnuFortran
	intelFortran
)

// DialectOfFile returns what the name of a source file shows.
func DialectOfFile(name string) Dialect {
	switch strings.ToLower(path.Ext(name)) {
	case ".f", ".for", ".ftn", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18":
		return Fortran
	}
	return NotFortran
}

// DialectOfSymbol returns what a symbol shows about the binary that defines or
// imports it.
func DialectOfSymbol(symbol string) Dialect {
	switch symbol {
	case "for_set_reentrancy", "for_alloc_allocatable", "for_write_seq_lis", "for_write_seq_fmt", "for_stop_core":
		return intelFortran
	case "MAIN__", "_QQmain":
		return Fortran
	}
	if _, ok := gnuModuleProcedure(symbol); ok || strings.HasPrefix(symbol, "_gfortran_") {
		return gnuFortran
	}
	if strings.HasPrefix(symbol, "_FortranA") {
		return Fortran
	}
	return NotFortran
}

// fortran demangles a procedure's symbol to "module::procedure" or "procedure".
func fortran(symbol string, dialect Dialect) (string, bool) {
	if symbol == "MAIN__" || symbol == "_QQmain" {
		return "MAIN", true
	}
	if name, ok := gnuModuleProcedure(symbol); ok {
		return name, true
	}
	if name, ok := flangProcedure(symbol); ok {
		return name, true
	}
	name, ok := strings.CutSuffix(symbol, "_")
	if !ok || dialect == NotFortran || !isFortranName(name) {
		return "", false
	}
	if module, procedure, ok := strings.Cut(name, "_mp_"); ok && dialect != gnuFortran && procedure != "" {
		return module + "::" + procedure, true
	}
	return name, true
}

func gnuModuleProcedure(symbol string) (string, bool) {
	rest, ok := strings.CutPrefix(symbol, "__")
	if !ok {
		return "", false
	}
	module, procedure, ok := strings.Cut(rest, "_MOD_")
	if !ok || !isFortranName(module) || procedure == "" {
		return "", false
	}
	return module + "::" + procedure, true
}

// flangProcedure demangles "_Q" followed by scopes, each a capital (module,
// submodule or host) and a name, and then by "P" and the procedure's name.
func flangProcedure(symbol string) (string, bool) {
	rest, ok := strings.CutPrefix(symbol, "_Q")
	if !ok {
		return "", false
	}
	scopes, procedure, ok := strings.Cut(rest, "P")
	if !ok || !isFortranName(procedure) || scopes != "" && !strings.ContainsAny(scopes[:1], "MF") {
		return "", false
	}
	parts := strings.FieldsFunc(scopes, func(r rune) bool { return strings.ContainsRune("MSF", r) })
	for _, part := range parts {
		if !isFortranName(part) {
			return "", false
		}
	}
	return strings.Join(append(parts, procedure), "::"), true
}

// isFortranName reports whether s is an identifier, as compilers spell it.
func isFortranName(s string) bool {
	return s != "" && 'a' <= s[0] && s[0] <= 'z' && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789_$") == ""
}
