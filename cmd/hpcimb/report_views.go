package main

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/derive"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/progress"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/selection"
	"github.com/hpcimb/hpcimb/internal/views"
	"github.com/hpcimb/hpcimb/metrics"
)

// What people are shown unless they ask for more.
const (
	usualRows    = 30
	usualWorkers = 32
	usualLeast   = 0.005 // of the whole
	usualCallers = 3     // levels of the bottom-up view, which has very many in all
)

// viewFlags are the flags of the views that list rows.
type viewFlags struct {
	by                       *string
	metric, sort             string
	depth, top               int
	focus, hide, definitions []string
	hotPath, internals       bool
	given                    func(flag string) bool
	display                  *progress.Display
}

func addViewFlags(cmd *cobra.Command) *viewFlags {
	f, flags := &viewFlags{given: cmd.Flags().Changed}, cmd.Flags()
	f.by = addChoice(cmd, "by", "what a row of the flat view is", "function", "file", "module")
	flags.StringVar(&f.metric, "metric", "", "the `name` of what to show: wall, cpu, work, waiting and so on (default the last derived one, or wall)")
	flags.StringArrayVar(&f.definitions, "derive", nil, "define a metric, `NAME=FORMULA`, as in 'offcpu=wall-cpu' or 'excess=max(work)-mean(work)'; may be repeated")
	flags.StringVar(&f.sort, "sort", "", "the `column` to sort by: "+strings.Join(views.Orders(), ", ")+";\nfor the workers: worker, an activity or a metric")
	flags.IntVar(&f.depth, "depth", 0, "show `N` levels; 0 shows all (default all from the top down, 3 from the bottom up, else 1)")
	flags.IntVar(&f.top, "top", 0, "show the `N` largest rows; 0 shows all (default a screenful, but all in JSON and CSV)")
	flags.StringArrayVar(&f.focus, "focus", nil, "show only this `context` and what it calls: a name, caller/callee, file:line or id; may be repeated")
	flags.StringArrayVar(&f.hide, "hide", nil, "count this `function` or loop as part of its caller; may be repeated")
	flags.BoolVar(&f.hotPath, "hot-path", false, "show only the chain of largest rows")
	flags.BoolVar(&f.internals, "internals", false, "unfold runtimes, system libraries, start-up code and recursion")
	_ = cmd.RegisterFlagCompletionFunc("sort", cobra.FixedCompletions(views.Orders(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

// check refuses flags that mean nothing in a view, before any input is read.
func (f *viewFlags) check(view string) error {
	trees := []string{"top-down", "bottom-up", "flat"}
	all := append(slices.Clone(trees), "workers")
	for _, flag := range []struct {
		name  string
		views []string
	}{{"by", trees[2:]}, {"hot-path", trees[:2]}, {"depth", trees}, {"hide", trees},
		{"value", []string{"values"}}, {"statistic", []string{"values"}},
		{"metric", all}, {"derive", all}, {"sort", all}, {"top", append(slices.Clone(all), "regions", "values", "steps", "counters", "memory")}, {"focus", all}, {"internals", all}} {
		if f.given(flag.name) && !slices.Contains(flag.views, view) {
			return usageErrorf("--%s does not apply to the %s view; use it with --view %s", flag.name, view, strings.Join(flag.views, ", "))
		}
	}
	switch {
	case f.depth < 0 || f.top < 0:
		return usageErrorf("--depth and --top cannot be negative; give a number of levels or rows, or 0 for all")
	case f.hotPath && f.given("top"):
		return usageErrorf("--top does not apply to --hot-path; shorten the path with --depth")
	case view != "workers" && f.sort != "" && !slices.Contains(views.Orders(), f.sort):
		return usageErrorf("cannot sort by %q; choose one of %s", f.sort, strings.Join(views.Orders(), ", "))
	case f.hotPath && !slices.Contains([]views.Order{"", views.ByMean, views.BySelf, views.ByWaste}, views.Order(f.sort)):
		return usageErrorf("--hot-path cannot follow %s; choose one of mean, self, waste", f.sort)
	}
	return nil
}

// chooseMetrics defines the derived metrics, and returns those that were asked for, the main one last.
func (f *viewFlags) chooseMetrics(run *cct.Run, stretch bool) (set *derive.Set, names []string, err error) {
	if set, err = derive.New(run, f.definitions...); err != nil {
		return nil, nil, usageErrorf("--derive: %w", err)
	}
	for _, m := range set.All() {
		if m.Formula != "" {
			names = append(names, m.Name)
		}
	}
	if f.metric != "" {
		if _, err := set.Named(f.metric); err != nil {
			return nil, nil, usageErrorf("--metric: %w", err)
		}
		names = append(names, f.metric)
	}
	for _, m := range set.All() {
		if stretch && (slices.Contains(names, m.Name) || m.Name == f.sort) && !m.Traced() {
			return nil, nil, usageErrorf("--from and --to go by traces, which hold only the wall time and its activities, not %s; drop them, or choose another metric", m.Name)
		}
	}
	return set, names, nil
}

func (f *viewFlags) model(result *pipeline.Result, data metrics.Data, o views.Options) (_ *views.Model, err error) {
	if o.Rules, err = result.Rules(); err != nil {
		return nil, err
	}
	if o.Focus, err = allContexts(data.Tree(), "--focus", f.focus); err != nil {
		return nil, err
	}
	if o.Hide, err = allContexts(data.Tree(), "--hide", f.hide); err != nil {
		return nil, err
	}
	const steps = 100
	var bar *progress.Bar
	taken := 0
	o.Internals, o.Progress = f.internals, func(done float64) {
		if done == 0 {
			bar, taken = f.display.Start("reading all workers", steps), 0
		}
		for ; taken < int(done*steps); taken++ {
			bar.Step()
		}
		if done == 1 {
			bar.Finish()
		}
	}
	return views.New(data, o)
}

func allContexts(tree *cct.Tree, flag string, names []string) (all []cct.ContextID, err error) {
	for _, name := range names {
		contexts, err := selection.Everywhere(tree, name)
		if err != nil {
			return nil, usageErrorf("%s: %w", flag, err)
		}
		all = append(all, contexts...)
	}
	return all, nil
}

// request fills in a view's defaults.
func (f *viewFlags) request(view, metric string, forPeople bool) views.Request {
	r := views.Request{View: views.TopDown, Metric: metric, Order: views.ByMean, Top: f.top, HotPath: f.hotPath}
	switch view {
	case "bottom-up":
		if r.View, r.Order = views.BottomUp, views.BySelf; !f.hotPath {
			r.Depth = usualCallers
		}
	case "flat":
		r.View = map[string]views.Key{"function": views.ByFunction, "file": views.ByFile, "module": views.ByModule}[*f.by]
		r.Order, r.Depth = views.BySelf, 1
	}
	if r.Order = cmp.Or(views.Order(f.sort), r.Order); f.given("depth") {
		r.Depth = f.depth
	}
	if forPeople && !f.given("top") {
		r.Top, r.Least = usualRows, usualLeast
	}
	return r
}

// writeRows prints a view that lists rows.
func (r *reporter) writeRows(w io.Writer, result *pipeline.Result, s report.Setting, o report.Options) error {
	f, format := r.rows, report.Format(*r.format)
	data, err := r.scope.narrowed(result)
	if err != nil {
		return err
	}
	set, names, err := f.chooseMetrics(data.Run(), o.Stretch)
	if err != nil {
		return err
	}
	model, err := f.model(result, data, views.Options{Verdict: s.Verdict, Metrics: set})
	if err != nil {
		return err
	}
	s.Focus, s.Hide, s.Internals = contextNames(data.Tree(), f.focus), contextNames(data.Tree(), f.hide), f.internals
	forPeople, metric := format == report.AsText || format == report.AsMarkdown, ""
	if len(names) > 0 {
		metric = names[len(names)-1]
	}
	if *r.view != "workers" {
		listing, err := model.List(f.request(*r.view, cmp.Or(metric, derive.Wall), forPeople))
		if err != nil {
			return err
		}
		return report.Listing(w, listing, s, format, o)
	}
	top, order := f.top, views.ByWorker
	if forPeople && !f.given("top") {
		top = usualWorkers
	}
	if top > 0 && top < len(data.Run().Workers) { // both ends are shown, and so the outliers
		order = cmp.Or(metric, derive.Work)
	}
	sheet, err := model.Sheet(names, cmp.Or(f.sort, order))
	if errors.Is(err, views.ErrOrder) {
		return usageErrorf("%w", err)
	} else if err != nil {
		return err
	}
	return report.Workers(w, sheet, top, s, format, o)
}

// contextNames adds to each id the name that it stands for.
func contextNames(tree *cct.Tree, given []string) []string {
	names := slices.Clone(given)
	for i, text := range given {
		if id, err := strconv.Atoi(text); err == nil && id >= 0 && id < tree.Len() {
			names[i] = human.Shorten(tree.Frame(cct.ContextID(id)).Name, 60) + " (id " + text + ")"
		}
	}
	return names
}
