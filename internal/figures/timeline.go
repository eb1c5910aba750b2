package figures

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/query/timeline"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

const (
	// Fine columns show single samples. A longer stretch gets fewer, whose shares are steadier.
	fineColumns, coarseColumns, coarseSamples = 1200, 400, 5
	// Up to allLanes workers are all shown. Of more, someLanes are, which leaves each more room.
	allLanes, someLanes = 128, 64
)

// timeline returns the workers' activities over time, with the critical path. The
// metric in the context, or else in the top finding, has a colour of its own. Of
// the whole program it shows just the activities that a named metric counts.
func (r Request) timeline(ctx context.Context) (plots.Lanes, error) {
	var l plots.Lanes
	g, err := r.grid(fineColumns, 0)
	if err != nil {
		return l, err
	}
	// Columns about as long as a sample would beat against the samples, and draw false patterns.
	stacked := 4*g.Length(0) > 3*r.Data.Run().Period
	if stacked {
		if g, err = r.grid(coarseColumns, coarseSamples); err != nil {
			return l, err
		}
	}
	s, m, err := r.overTime()
	if err != nil {
		return l, err
	}
	counts, err := weights(m)
	if err != nil {
		return l, err
	}
	path, all := timeline.Clip(r.Path, g.From, g.To), len(g.Workers)
	if all > allLanes {
		g.Workers = timeline.Choose(g.Workers, someLanes, r.notable(s, path))
	}
	l = r.lanes(g, s)
	l.Title, l.Subtitle = r.Report.Program+": activities over time", "the whole program"+r.scope()
	if len(g.Workers) < all {
		l.Note = fmt.Sprintf(
			"Shows %d of %s: the findings' heaviest, those longest on the critical path, and others spread evenly. ",
			len(g.Workers), textfmt.Count(all, "worker"))
	}
	l.PathName = "critical path"
	if r.Report.Workers < len(r.Data.Run().Workers) {
		l.PathName += " among these workers"
	}
	if r.Report.Workers > 1 {
		addPath(&l, g, path)
	}

	l.Layers = []plots.Layer{{Name: m.Name + " in " + s.Name, Colour: palette.Chosen,
		Values: make([]float64, len(g.Workers)*g.Columns)}}
	for _, a := range timeline.Activities {
		l.Layers = append(l.Layers, activityLayer(a, slices.Clone(l.Layers[0].Values)))
	}
	var inside, outside [cct.NumStates][]float64 // the layer of each state, in the subject and elsewhere
	for state := range cct.NumStates {
		layer := &l.Layers[1+slices.Index(timeline.Activities[:], state.Activity())]
		inside[state], outside[state] = layer.Values, layer.Values
		switch {
		case !s.Whole() && counts[state] > 0:
			inside[state] = l.Layers[0].Values
			if layer.Name == m.Name {
				layer.Name = "other " + m.Name
			}
		case s.Whole() && r.namesMetric() && counts[state] == 0:
			inside[state], l.Title = nil, r.Report.Program+": "+m.Name+" over time"
		}
	}
	chosen := r.Data.Tree().Below(s.Contexts)
	err = r.scan(ctx, timeline.Reading{Grid: g, NewVisitor: func() timeline.Visitor {
		return func(row, column int, pieces []timeline.Piece) {
			length := float64(g.Length(column))
			for _, p := range pieces {
				values := outside[p.State]
				if chosen[p.Context] {
					values = inside[p.State]
				}
				if values != nil {
					values[row*g.Columns+column] += float64(p.Length) / length
				}
			}
		}
	}})
	l.Layers = withoutEmpty(l.Layers)
	if stacked {
		l.Note += "A lane stacks the shares of each " + columnLength(g) + "."
	}
	return l, err
}

// notable puts the subject's heaviest workers before those that any timeline shows.
func (r Request) notable(s query.Subject, path []blame.Leg) (workers []int) {
	if s.Finding != nil {
		workers = timeline.Notable(r.Data.Run(), []blame.Finding{*s.Finding}, nil)
	}
	return append(workers, timeline.Notable(r.Data.Run(), r.Report.Findings, path)...)
}

// addPath puts the critical path on the lanes, and says what it leaves out.
func addPath(l *plots.Lanes, g *timeline.Grid, path []blame.Leg) {
	if len(path) == 0 {
		l.Note += "No worker sets the pace here, so there is no critical path. "
	}
	var total, hidden time.Duration
	for _, leg := range path {
		total += leg.To - leg.From
		if _, shown := slices.BinarySearch(g.Workers, leg.Worker); !shown {
			hidden += leg.To - leg.From
		}
	}
	if hidden > 0 {
		l.Note += textfmt.Percent(float64(hidden)/float64(total)) + " of the path is on workers that are not shown. "
	}
	path, manner := timeline.Coarsen(path, g.From, g.To)
	l.PathName += manner
	for _, leg := range path {
		if row, shown := slices.BinarySearch(g.Workers, leg.Worker); shown {
			l.Path = append(l.Path, plots.Leg{Worker: row, From: leg.From.Seconds(), To: leg.To.Seconds()})
		}
	}
}
