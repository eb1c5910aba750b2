package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

var taskTime = plots.Axis{Name: "time since the first region with tasks", Unit: "s"}

// during returns the time from the start of a graph to its end.
func during(g *tasks.Graph) Window {
	whole := Window{To: 1e-9}
	for _, r := range g.Regions {
		whole.To = max(whole.To, r.End.Seconds())
	}
	for _, n := range g.Nodes {
		whole.To = max(whole.To, n.End.Seconds())
	}
	return whole
}

func aboutTasks(g *tasks.Graph) string {
	var count int64
	for _, s := range g.Sites {
		count += s.Tasks
	}
	about := fmt.Sprintf("%s on %s, %s", textfmt.Count(int(count), "task"), textfmt.Count(len(g.Threads), "thread"),
		cmp.Or(g.Runtime, "OpenMP"))
	if len(g.Warnings) > 0 {
		about += " (hpcimb tasks has " + textfmt.Count(len(g.Warnings), "warning") + ")"
	}
	return about
}

// columnMean has the means of a column, and the most that were ready at once in it.
type columnMean struct {
	threads     [3]float64 // running, delayed and without work
	ready, peak float64
}

// Tasks draws what the threads do over time and, above that, how many tasks are ready to run.
func Tasks(g *tasks.Graph, w Window) (*Picture, error) {
	whole := during(g)
	view, err := w.within(whole)
	if err != nil {
		return nil, err
	}
	p := newPicture("Running and ready tasks", aboutTasks(g), taskTime, view, whole,
		plots.Axis{Name: "threads", Max: float64(max(len(g.Threads), 1))}, plots.Axis{Name: "ready tasks", Max: 1})
	means := columnMeans(g.Levels(), view)
	var sums [3]float64
	for _, m := range means {
		for i, v := range m.threads {
			sums[i] += v
		}
	}
	var states [3]group
	for i, name := range [...]string{"running", "scheduler delay", "no work"} {
		share := textfmt.Percent(sums[i] / max(sums[0]+sums[1]+sums[2], 1e-300))
		states[i] = p.group(name+": "+share,
			palette.Activity([...]cct.Activity{cct.Work, cct.Overhead, cct.Waiting}[i]), plots.Area, 0)
	}
	peak := p.group("peak ready", paleGreen, plots.Area, 1)
	mean := p.group("mean ready", palette.Distinct()[3], plots.Area, 1)
	column := view.length() / mostColumns
	for i, m := range means {
		at := Window{view.From + float64(i)*column, view.From + float64(i+1)*column}
		hint := tip(instants(at), fmt.Sprintf("threads: %.1f running, %.1f delayed, %.1f without work", m.threads[0],
			m.threads[1], m.threads[2]),
			fmt.Sprintf("ready tasks: %s, at most %s", textfmt.Decimal(m.ready, 1), textfmt.Decimal(m.peak, 0)))
		bar := func(g group, low, high float64) {
			if axis := &p.Y[p.Groups[g].Panel]; high > low {
				axis.Max = max(axis.Max, high)
				p.add(g, plots.Shape{X0: at.From, X1: at.To, Y0: low, Y1: high}, hint)
			}
		}
		top := 0.0
		for state, v := range m.threads {
			bar(states[state], top, top+v)
			top += v
		}
		bar(peak, 0, m.peak)
		bar(mean, 0, m.ready)
	}
	p.note("Scheduler delay: a thread idles though a task is ready. No work: it idles because none is.")
	if slices.ContainsFunc(g.Nodes, func(n tasks.Node) bool {
		return n.Kind == tasks.Subtree || n.Kind == tasks.Folded
	}) {
		p.note("Tasks that were recorded together are spread evenly over their time.")
	}
	return p.finish()
}

func columnMeans(levels []tasks.Level, view Window) []columnMean {
	means, column := make([]columnMean, mostColumns), view.length()/mostColumns
	for i := 0; i+1 < len(levels); i++ {
		l := levels[i]
		from := max((l.Time.Seconds()-view.From)/column, 0)
		to := min((levels[i+1].Time.Seconds()-view.From)/column, mostColumns)
		idle := max(0, float64(l.Workers)-l.Running)
		delayed := min(idle, l.Ready)
		for at := math.Floor(from); at < to; at++ {
			m, share := &means[int(at)], min(to, at+1)-max(from, at)
			for state, v := range [...]float64{l.Running, delayed, idle - delayed} {
				m.threads[state] += share * v
			}
			m.ready, m.peak = m.ready+share*l.Ready, max(m.peak, l.Ready)
		}
	}
	return means
}
