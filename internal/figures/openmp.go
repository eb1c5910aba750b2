package figures

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// chunks returns the chunks of a loop on a timeline.
func (r Request) chunks(context.Context) (plots.Diagram, error) {
	return r.ofLoop(layout.Chunks)
}

// iterations returns the cost of a loop's iterations against their number.
func (r Request) iterations(context.Context) (plots.Diagram, error) {
	if r.timed() {
		return plots.Diagram{}, UnfitError("the cost by iteration covers the whole run, and takes no --from or --to")
	}
	return r.ofLoop(layout.Iterations)
}

// tasks returns the running and ready tasks over time.
func (r Request) tasks(context.Context) (plots.Diagram, error) { return r.ofTasks(layout.Tasks) }

// steals returns the steal tree.
func (r Request) steals(context.Context) (plots.Diagram, error) { return r.ofTasks(layout.Steals) }

// graph returns the task graph.
func (r Request) graph(context.Context) (plots.Diagram, error) {
	return r.ofTasks(func(g *tasks.Graph, w layout.Window) (*layout.Picture, error) { return layout.Graph(g, "", w) })
}

const errNoMetric = UnfitError("the plots of OpenMP loops and tasks show time, and take no --metric or --derive")

func (r Request) ofLoop(draw func(*loops.Loop, layout.Window) (*layout.Picture, error)) (plots.Diagram, error) {
	if r.namesMetric() {
		return plots.Diagram{}, errNoMetric
	}
	l, err := r.loop()
	if err != nil {
		return plots.Diagram{}, unfit(err)
	}
	p, err := draw(l, layout.Window{From: r.From.Seconds(), To: r.To.Seconds()})
	if err != nil {
		return plots.Diagram{}, unfit(err)
	}
	p.Subtitle = r.Events.Prefix(l.Rank) + p.Subtitle
	return p.Diagram, nil
}

func (r Request) ofTasks(draw func(*tasks.Graph, layout.Window) (*layout.Picture, error)) (plots.Diagram, error) {
	g, err := r.Events.FirstGraph(r.ranks())
	switch {
	case err != nil:
		return plots.Diagram{}, unfit(err)
	case r.namesMetric():
		return plots.Diagram{}, errNoMetric
	case r.Context != "":
		return plots.Diagram{}, UnfitError("the plots of tasks show all of a rank's, and take no --context")
	}
	p, err := draw(g, layout.Window{From: r.From.Seconds(), To: r.To.Seconds()})
	if err != nil {
		return plots.Diagram{}, unfit(err)
	}
	p.Subtitle = r.Events.Prefix(g.Rank) + p.Subtitle
	return p.Diagram, nil
}

// unfit lets a set of plots go on without one that has nothing to show.
func unfit(err error) error {
	if empty, ok := errors.AsType[layout.EmptyError](err); ok {
		return UnfitError(empty.Error())
	}
	return err
}

// ranks returns those of the workers that are asked for.
func (r Request) ranks() (ranks []int) {
	if r.Workers == nil {
		return r.Events.Ranks
	}
	for _, w := range r.Workers {
		ranks = append(ranks, r.Data.Run().Workers[w].Rank)
	}
	return slices.Compact(ranks)
}

// loop returns the one that wastes most, of those in the context and on the ranks that are asked for.
func (r Request) loop() (*loops.Loop, error) {
	all, err := r.Events.Loops()
	if err != nil {
		return nil, err
	}
	ranks := r.ranks()
	all = slices.DeleteFunc(slices.Clone(all), func(l *loops.Loop) bool { return !slices.Contains(ranks, l.Rank) })
	if len(all) == 0 {
		return nil, UnfitError("no OpenMP loop was recorded on " + textfmt.Numbers("rank", ranks, 0) +
			"; choose other --workers")
	}
	i := slices.IndexFunc(all, func(l *loops.Loop) bool { return r.Context == "" || isNamed(l, r.Context) })
	if i >= 0 {
		return all[i], nil
	}
	tree := r.Data.Tree()
	contexts, _ := query.Everywhere(tree, r.Context) // a list of the loops is more help than its error
	var names []string
	for _, l := range all {
		if slices.ContainsFunc(contexts, func(id cct.ContextID) bool {
			return int(l.Context) < tree.Len() && tree.Contains(id, l.Context)
		}) {
			return l, nil
		}
		if name := textfmt.Text(layout.LoopName(l)); len(names) < 5 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return nil, UnfitError(fmt.Sprintf("no OpenMP loop was recorded in %q; those that waste most are %s", r.Context,
		strings.Join(names, ", ")))
}

// isNamed finds a loop even if it was too brief for samples, and so has no context of its own.
func isNamed(l *loops.Loop, name string) bool {
	return name == l.Name || name == layout.LoopName(l) || slices.Contains(l.Path, name) ||
		strings.HasSuffix(fmt.Sprintf("/%s:%d", l.File, l.Line), path.Clean("/"+name))
}
