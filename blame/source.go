package blame

import (
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report/advice"
	"github.com/hpcimb/hpcimb/internal/store/excerpt"
	"github.com/hpcimb/hpcimb/metrics"
)

// hotLine returns the line of a finding's own file on which a worker spends most
// of its time there, calls included, or 0.
func (v *verdict) hotLine(id survey.Node, worker int) (int, error) {
	row, err := v.Data.Row(v.Index[worker])
	if err != nil {
		return 0, err
	}
	tree, scope := v.Data.Tree(), v.Scopes.Nodes[id].Frame.Source
	times := map[int]int64{}
	for i, key := range row.Keys {
		if !key.State.Useful() || !v.Scopes.Contains(id, v.Scopes.Of[key.Context]) {
			continue
		}
		// The outermost position within the scope that is no loop's.
		var at cct.Position
		for c := key.Context; c != 0 && !slices.Contains(v.Scopes.Nodes[id].Contexts, c); c = tree.Parent(c) {
			if f := tree.Frame(c); f.Kind == cct.Statement {
				at = f.Source
			} else if f.Kind != cct.Loop && f.Kind != cct.Region {
				at = f.Call
			}
		}
		if at.File == scope.File && at.Line >= scope.Line {
			times[at.Line] += row.At(i)[cct.Wall]
		}
	}
	var hottest int
	for _, line := range slices.Sorted(maps.Keys(times)) {
		if times[line] > times[hottest] {
			hottest = line
		}
	}
	return hottest, nil
}

// quoteSource gives each finding its lines, from the options or else from the files.
func (r *Report) quoteSource(data metrics.Data, o Options) error {
	sources := excerpt.Sources(o.Sources)
	if sources == nil {
		var places []excerpt.Place
		for _, f := range r.Findings {
			for _, line := range []int{f.Line, f.HotLine} {
				places = append(places, excerpt.Place{Position: cct.Position{File: f.File, Line: line},
					Module: data.Tree().Frame(f.Context).Module})
			}
		}
		read, stale, err := excerpt.Collect(data, places, o.MapPath)
		if err != nil {
			return err
		}
		sources, r.Sources = read, read
		for _, s := range stale {
			r.Warnings = append(r.Warnings, advice.StaleSource(s.File, s.Binary))
		}
	}
	for i, f := range r.Findings {
		r.Findings[i].Source = sources.Quote(f.File, f.Line, f.HotLine)
	}
	r.heedNowait(sources)
	return nil
}
