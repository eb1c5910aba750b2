package blame

// The facts about a finding that decide what its advice is.

import (
	"cmp"
	"errors"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/report/advice"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// advise gives one thing to try for the finding at a node, which is waited for at the given sites.
func (v *verdict) advise(f *Finding, id survey.Node, sites []survey.Node) string {
	betweenRanks := f.BetweenRanksSeconds > f.WasteSeconds/2
	openMP := slices.ContainsFunc(sites, func(site survey.Node) bool {
		return v.Scopes.Nodes[site].Library.Is(rules.OpenMPLibrary)
	})
	var text string
	switch f.Kind {
	case Unresolved:
		return advice.Unresolved{PeriodSeconds: v.Period, Recorded: betweenRanks && v.between.Recorded}.Advice()
	case Lock:
		return advice.Lock{Unordered: v.Run.Unordered(), Traced: v.Run.Traced, HoldersSeen: v.Holders != nil,
			OpenMP: openMP}.Advice()
	case Serial:
		text = advice.Serial{BetweenRanks: betweenRanks, OpenMP: openMP, IO: v.mostlyIO(id)}.Advice()
	default:
		trends := map[string]advice.Trend{Steady: advice.Steady, Drifting: advice.Drifting, Rotating: advice.Rotating}
		facts := advice.Imbalance{Trend: trends[f.Trend], Late: f.Late, BetweenRanks: betweenRanks, OpenMP: openMP,
			Goroutines: rules.Any(v.Data.Tree().Frames(), rules.GoProgram),
			SlowHost:   advice.CodeSlowHost.In(v.warnings)}
		if f.Follows != nil && f.Follows.Relation == Proportional {
			facts.ProportionalTo = &advice.Value{Name: f.Follows.Value, Tentative: f.Follows.Tentative}
		}
		text = facts.Advice()
	}
	if v.Scopes.Nodes[id].Library.Is(rules.PythonLibrary) {
		return advice.InPython(text)
	}
	return text
}

// mostlyIO reports whether a node's time is spent blocked, or in a library's input and output.
func (v *verdict) mostlyIO(id survey.Node) bool {
	io := v.Mean(survey.Is(cct.InIO))
	for below, n := range v.Scopes.Nodes {
		if n.Library != rules.User && v.Scopes.Contains(id, survey.Node(below)) &&
			rules.Is(n.Frame, rules.InputOutput) {
			io[below] = v.Means[below].Sum(cct.State.Useful)
		}
	}
	return v.Scopes.Inclusive(io)[id] > v.Scopes.Inclusive(v.Mean(cct.State.Useful))[id]/2
}

// adviseOnLoops quotes the best schedule in each finding that lies between the threads of a traced loop.
func adviseOnLoops(data metrics.Data, report *Report) error {
	if len(report.Findings) == 0 {
		return nil
	}
	traced, err := loops.Analyse(data, loops.Options{Brief: true})
	if errors.Is(err, loops.ErrNoLoops) {
		return nil
	} else if err != nil {
		return err
	}
	quoted := map[*loops.Loop]int{} // the first finding in each, counted from 1
	for i, f := range report.Findings {
		l := traced.Around(data.Tree(), f.Context)
		if l == nil || l.Best == nil || !explains(l, f) {
			continue
		}
		report.Findings[i].Advice = advice.Schedule{Change: l.Change(), Rank: l.Rank, ManyRanks: report.Ranks > 1,
			GivenIn: quoted[l]}.Advice()
		quoted[l] = cmp.Or(quoted[l], i+1)
	}
	return nil
}

// explains is false for waste that a schedule has no hold on.
func explains(l *loops.Loop, f Finding) bool {
	return f.Kind != Lock && f.WithinRankSeconds >= f.BetweenRanksSeconds &&
		(f.Kind != Serial || l.WasteSeconds >= f.WithinRankSeconds/2)
}
