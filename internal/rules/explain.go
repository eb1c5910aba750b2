package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// Reason says how much of a context's time one rule classified.
type Reason struct {
	Activity string  `json:"activity"` // with its detail, as rules write it
	Seconds  float64 `json:"seconds"`  // the mean over workers
	// Source is the rule's file and line, and Rule its text. Without a rule, Source says why.
	Source string `json:"source"`
	Rule   string `json:"rule"`
	// Example is the costliest such stack, from the context down.
	Example []string `json:"example"`
	Frames  cct.Path `json:"-"` // those that Example names
}

// Explain says which rules gave the time in and below some contexts its
// activities, the costliest first. It covers the whole run.
func (r *Rules) Explain(data metrics.Data, contexts []cct.ContextID) ([]Reason, error) {
	tree, workers := data.Tree(), len(data.Run().Workers)
	within, times := tree.Below(contexts), map[metrics.Key]int64{}
	for w := range workers {
		row, err := data.Row(w)
		if err != nil {
			return nil, err
		}
		for i, key := range row.Keys {
			if within[key.Context] {
				times[key] += row.At(i)[cct.Wall]
			}
		}
	}
	reasons := []Reason{}
	for _, key := range slices.SortedFunc(maps.Keys(times), func(x, y metrics.Key) int {
		return cmp.Or(cmp.Compare(times[y], times[x]), cmp.Compare(x.Context, y.Context), cmp.Compare(x.State, y.State))
	}) {
		reason := r.reason(tree.Path(key.Context), key.State)
		i := slices.IndexFunc(reasons, func(known Reason) bool {
			return known.Source == reason.Source && known.Activity == reason.Activity
		})
		if i < 0 {
			for id := key.Context; within[id] && id != 0; id = tree.Parent(id) {
				reason.Frames = slices.Insert(reason.Frames, 0, tree.Frame(id))
			}
			reason.Example = reason.Frames.Names()
			i, reasons = len(reasons), append(reasons, reason)
		}
		reasons[i].Seconds += float64(times[key]) / 1e9 / float64(workers)
	}
	slices.SortStableFunc(reasons, func(x, y Reason) int { return cmp.Compare(y.Seconds, x.Seconds) })
	return reasons, nil
}

// reason finds the rule again. An instruction's marks are not kept, so it tries each.
func (r *Rules) reason(stack []cct.Frame, state cct.State) Reason {
	reason := Reason{Activity: state.String(),
		Source: "the threshold folded its stack, or the merge had other rules"}
	for marks := range cct.Marks(1 << len(markNames)) {
		switch rule := r.match(stack, marks); {
		case rule == nil && state == cct.Working:
			reason.Source = "no rule fits"
			return reason
		case rule != nil && rule.state == state:
			reason.Source, reason.Rule = rule.source, rule.text
			return reason
		}
	}
	return reason
}
