package blame

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report/advice"
	"github.com/hpcimb/hpcimb/internal/rules"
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
	return nil
}

// withoutDebugData names the user's binaries that take real time and have no lines.
func (a *analysis) withoutDebugData() (warnings []cct.Warning) {
	tree := a.Data.Tree()
	hasLines, seconds := map[string]bool{}, map[string]float64{}
	for id := range cct.ContextID(tree.Len()) {
		if f := tree.Frame(id); f.Source.Line != 0 {
			hasLines[f.Module] = true
		}
	}
	var total float64
	for id, n := range a.Scopes.Nodes {
		if n.Library != rules.User {
			n = a.Scopes.Nodes[n.Parent]
		}
		useful := a.Means[id].Sum(cct.State.Useful)
		seconds[n.Frame.Module], total = seconds[n.Frame.Module]+useful, total+useful
	}
	var own, packaged []string
	for _, module := range slices.Sorted(maps.Keys(seconds)) {
		switch {
		case module == "" || hasLines[module] || seconds[module] <= threshold.Negligible*total:
		case slices.Contains(a.Run.Unreadable, module): // the merge has said what is wrong with it
		case systemFolder.MatchString(module):
			packaged = append(packaged, path.Base(module))
		default:
			own = append(own, module)
		}
	}
	if len(own) > 0 {
		warnings = append(warnings, advice.NoDebugInfo(own, false))
	}
	if len(packaged) > 0 {
		warnings = append(warnings, advice.NoDebugInfo(packaged, true))
	}
	return warnings
}

// systemFolder matches the binaries that come with a distribution, which nobody wants to build.
var systemFolder = regexp.MustCompile(`^(/usr)?/(s?bin|lib(64|exec)?)/`)
