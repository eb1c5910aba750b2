package counters

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// Sources tells, from a profile that has not been merged, the titles of what its
// machine lets the agent read, and why it cannot read the rest.
func Sources(p *cct.Profile) (present []string, absent Absences) {
	var journals cct.Journals
	for _, t := range p.Threads {
		for _, j := range t.Journals {
			j.Process = t.Process
			journals.List = append(journals.List, j)
		}
	}
	r := decode(&journals, 0)
	for _, k := range slices.Concat(kinds, placeKinds) {
		switch {
		case k.source == noSource || len(r.processes) == 0:
		case r.errors[k.source] != 0:
			absent = append(absent, Absence{Name: k.Name, Title: k.Title, Reason: k.source.reason(r.errors[k.source])})
		default:
			present = append(present, k.Title)
		}
	}
	return present, absent
}
