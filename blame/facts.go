package blame

// The facts about a finding that decide what its advice is.

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report/advice"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// advise gives one thing to try for the finding at a node, which is waited for at the given sites.
func (v *verdict) advise(f *Finding, id nodeID, sites []nodeID) string {
	betweenRanks := f.BetweenRanksSeconds > f.WasteSeconds/2
	openMP := slices.ContainsFunc(sites, func(site nodeID) bool {
		return v.scopes.nodes[site].Library.Is(rules.OpenMPLibrary)
	})
	var text string
	switch f.Kind {
	case Unresolved:
		return advice.Unresolved{PeriodSeconds: v.period}.Advice()
	case Lock:
		return advice.Lock{Unordered: v.run.Unordered(), Traced: v.run.Traced, HoldersSeen: v.holdersSeen,
			OpenMP: openMP}.Advice()
	case Serial:
		text = advice.Serial{BetweenRanks: betweenRanks, OpenMP: openMP, IO: v.mostlyIO(id)}.Advice()
	default:
		trends := map[string]advice.Trend{Steady: advice.Steady, Drifting: advice.Drifting, Rotating: advice.Rotating}
		facts := advice.Imbalance{Trend: trends[f.Trend], Late: f.Late, BetweenRanks: betweenRanks, OpenMP: openMP,
			Goroutines: v.goroutines(), SlowHost: advice.CodeSlowHost.In(v.warnings)}
		if f.Follows != nil && f.Follows.Relation == Proportional {
			facts.ProportionalTo = &advice.Value{Name: f.Follows.Value, Tentative: f.Follows.Tentative}
		}
		text = facts.Advice()
	}
	if v.scopes.nodes[id].Library.Is(rules.PythonLibrary) {
		return advice.InPython(text)
	}
	return text
}

// mostlyIO reports whether a node's time is spent blocked, or in a library's input and output.
func (a *analysis) mostlyIO(id nodeID) bool {
	io := a.mean(func(s cct.State) bool { return s == cct.InIO })
	for below, n := range a.scopes.nodes {
		if n.Library != rules.User && a.scopes.contains(id, nodeID(below)) && rules.Is(n.Frame, rules.InputOutput) {
			io[below] = a.means[below].sum(cct.State.Useful)
		}
	}
	return a.scopes.inclusive(io)[id] > a.scopes.inclusive(a.mean(cct.State.Useful))[id]/2
}
