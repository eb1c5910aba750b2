package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// FewWarnings keeps a few of each code, since a thousand ranks can have the same
// fault. It ends by counting the rest, and naming what lists them.
func FewWarnings(list []cct.Warning, lister string) []cct.Warning {
	const each = 3
	few, seen := []cct.Warning{}, map[string]int{}
	for _, w := range list {
		if seen[w.Code]++; seen[w.Code] <= each {
			few = append(few, w)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(seen)) {
		if seen[code] > each {
			few = append(few, cct.Warning{Code: code, Message: fmt.Sprintf("%d more, listed by %s", seen[code]-each, lister)})
		}
	}
	return few
}

func (p *page) warnings(list []cct.Warning) {
	if len(list) > 0 {
		p.blank()
	}
	for _, w := range FewWarnings(list, "--format json") {
		p.hanging("warning ("+w.Code+"): ", "  ", w.Message)
	}
}

// warningLines words warnings as paragraphs of a table.
func warningLines(list []cct.Warning) []string {
	return paragraphs(Options{}, func(p *page) { p.warnings(list) })
}

// warnings names the verdict's. It quotes those that say what data is missing.
func (s Setting) warnings() []string {
	var quoted []cct.Warning
	var codes []string
	for _, w := range s.Verdict.Warnings {
		if w.Code == "missing_ranks" || w.Code == "cpu_only" {
			quoted = append(quoted, w)
		} else if !slices.Contains(codes, w.Code) {
			codes = append(codes, w.Code)
		}
	}
	lines := warningLines(quoted)
	if len(codes) > 0 {
		lines = append(lines, "The verdict has warnings: "+strings.Join(codes, ", ")+".")
	}
	return lines
}
