package tasks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Verdict names what starves the workers.
type Verdict string

// The verdicts.
const (
	Neither   Verdict = "neither"   // they work nearly all the time
	Program   Verdict = "program"   // mostly, nothing is ready
	Scheduler Verdict = "scheduler" // mostly, tasks are ready and not running
)

// busyEnough is the share of work above which nothing is said to starve the workers.
const busyEnough = 0.9

// Totals split the time of the workers in regions that made tasks. Times are in seconds.
type Totals struct {
	Verdict     Verdict `json:"starved_by"`
	Tasks       int64   `json:"tasks"`
	Workers     int     `json:"workers"`
	Elapsed     float64 `json:"elapsed_seconds"`
	Work        float64 `json:"work_seconds"`
	Span        float64 `json:"span_seconds"`
	Delay       float64 `json:"delay_seconds"`
	NoWork      float64 `json:"no_work_seconds"`
	Parallelism float64 `json:"parallelism"`
	Steals      int     `json:"steals"`
	Untraced    int64   `json:"untraced_tasks"`
	// Capped says that some tasks were folded, which makes Span a lower bound.
	Capped bool `json:"capped"`
}

// RankTotals are the totals of one rank.
type RankTotals struct {
	Rank int `json:"rank"`
	Totals
}

// Analysis is the answer for a run. Its totals are sums over Ranks, with the
// longest span and elapsed time; all else describes one rank.
type Analysis struct {
	Program string `json:"program"`
	Totals
	Ranks        []RankTotals  `json:"by_rank"`
	Rank         int           `json:"rank"`
	Runtime      string        `json:"runtime"`
	CriticalPath []PathShare   `json:"critical_path"`
	Sites        []SiteSummary `json:"sites"`
	Tree         []Branch      `json:"task_tree"`
	Links        []Link        `json:"task_graph"`
	StealTree    []StealRecord `json:"steal_tree"`
	Iterations   []Iteration   `json:"iterations"`
	Warnings     []cct.Warning `json:"warnings"`
}

// Capacity is the workers times the time: what work, delay and no work sum to.
func (t Totals) Capacity() float64 { return t.Work + t.Delay + t.NoWork }

func (t *Totals) judge() {
	if t.Span > 0 {
		t.Parallelism = t.Work / t.Span
	}
	switch {
	case t.Work >= busyEnough*t.Capacity():
		t.Verdict = Neither
	case t.Delay > t.NoWork:
		t.Verdict = Scheduler
	default:
		t.Verdict = Program
	}
}

// Totals measures the graph.
func (g *Graph) Totals() Totals {
	_, span := g.CriticalPath()
	t := Totals{Span: span.Seconds(), Steals: len(g.Steals()), Untraced: g.Untraced}
	for _, s := range g.Sites {
		t.Tasks += s.Tasks
	}
	var inNodes int64
	for _, n := range g.Nodes {
		t.Work, t.Capped, inNodes = t.Work+n.Work.Seconds(), t.Capped || n.Kind == Folded, inNodes+n.Tasks
	}
	t.Tasks = max(t.Tasks, inNodes) // a cut log has lost its totals
	levels := g.Levels()
	for i := 1; i < len(levels); i++ {
		l, length := levels[i-1], (levels[i].Time - levels[i-1].Time).Seconds()
		if l.Workers > 0 {
			idle := max(float64(l.Workers)-l.Running, 0)
			t.Delay += min(idle, l.Ready) * length
			t.NoWork += max(idle-l.Ready, 0) * length
			t.Workers, t.Elapsed = max(t.Workers, l.Workers), t.Elapsed+length
		}
	}
	t.judge()
	return t
}

// Analyse reads the given ranks, one at a time. It describes the one with the
// longest elapsed time, and returns its graph too. Ranks without tasks are left out.
func Analyse(data metrics.Journalled, ranks []int) (*Analysis, *Graph, error) {
	a := &Analysis{Warnings: []cct.Warning{}}
	var chosen *Graph
	var own Totals
	absence := errNotTraced
	for _, rank := range ranks {
		g, err := Read(data, rank)
		if errors.Is(err, ErrNoTasks) {
			absence = err
			continue
		} else if err != nil {
			return nil, nil, err
		}
		t := g.Totals()
		a.add(g, t)
		if chosen == nil || t.Elapsed > own.Elapsed {
			chosen, own = g, t
		}
	}
	if chosen == nil {
		return nil, nil, absence
	}
	a.Program = data.Run().Program
	a.describe(chosen, own)
	if share := queuedShare(data.Run(), chosen.Rank); share > 1-busyEnough {
		a.Warnings = append(a.Warnings, cct.Warning{Code: "oversubscribed",
			Message: fmt.Sprintf(
				"The threads waited for a CPU for %s of their time, which swells work, span and delay. "+
					"Give each a CPU of its own.", textfmt.Percent(share))})
	}
	return a, chosen, nil
}

func queuedShare(run *cct.Run, rank int) float64 {
	var queued, alive float64
	for _, w := range run.Workers {
		if w.Rank == rank {
			queued, alive = queued+float64(w.Queued), alive+float64(w.End-w.Start)
		}
	}
	return queued / max(alive, 1)
}

func (a *Analysis) add(g *Graph, t Totals) {
	a.Ranks = append(a.Ranks, RankTotals{g.Rank, t})
	a.Tasks += t.Tasks
	a.Workers += t.Workers
	a.Steals += t.Steals
	a.Untraced += t.Untraced
	a.Work, a.Delay, a.NoWork = a.Work+t.Work, a.Delay+t.Delay, a.NoWork+t.NoWork
	a.Span, a.Elapsed, a.Capped = max(a.Span, t.Span), max(a.Elapsed, t.Elapsed), a.Capped || t.Capped
	a.judge()
	for _, warning := range g.Warnings {
		if !slices.Contains(a.Warnings, warning) {
			a.Warnings = append(a.Warnings, warning)
		}
	}
}

func (a *Analysis) describe(g *Graph, t Totals) {
	a.Rank, a.Runtime = g.Rank, g.Runtime
	a.CriticalPath, a.Sites = g.pathShares(), g.siteSummaries(t)
	a.Tree, a.Links = g.taskTree(), g.links()
	steals := g.Steals()
	a.StealTree, a.Iterations = g.stealRecords(steals), g.iterations(steals)
}
