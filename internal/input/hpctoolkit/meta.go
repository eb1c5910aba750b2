package hpctoolkit

import (
	"path/filepath"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// The sections of meta.db that are read. The others are reached by pointers.
const (
	generalSection = iota
	kindsSection
	metricsSection
	contextsSection
)

// meta is what meta.db holds.
type meta struct {
	title   string
	kinds   []string // of the parts of a thread's identifier
	metrics []metric
	*tree
}

func readMeta(folder string) (*meta, error) {
	f := openFile(folder, metaFile)
	defer f.close()
	if f.spend(f.size, 2) {
		f.held = string(f.array(0, f.size, 1))
	}
	m := &meta{title: f.text(f.section(generalSection, 8).u64(0)), metrics: readMetrics(f)}
	kinds := f.section(kindsSection, 9)
	for _, r := range f.table(kinds.u64(0), uint64(kinds[8]), 8, 8) {
		m.kinds = append(m.kinds, f.text(r.u64(0)))
	}
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	m.tree = readTree(f, folder)
	return m, f.err
}

// text returns the string at an offset of a file that is held, or "" for 0.
func (f *file) text(at uint64) string {
	if at == 0 || !f.holds(at, 1, 1) {
		return ""
	}
	text, _, ended := strings.Cut(f.held[at:min(at+cct.MaxName, f.size)], "\x00")
	if !ended {
		f.fail("the name at offset %d does not end within the limit of %d bytes", at, cct.MaxName)
		return ""
	}
	return strings.ToValidUTF8(text, "?")
}
