package report

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// What people are shown unless they ask for more.
const (
	usualRows    = 30
	usualWorkers = 32
	usualLeast   = 0.005 // of the whole
	usualCallers = 3     // levels of the bottom-up view, which has very many in all
)

// Check refuses flags that mean nothing in a view, before any input is read.
func (r *Request) Check() error {
	view := r.View
	trees := []string{"top-down", "bottom-up", "flat"}
	all := append(slices.Clone(trees), "workers")
	for _, flag := range []struct {
		name  string
		views []string
	}{{"by", trees[2:]}, {"hot-path", trees[:2]}, {"depth", trees}, {"hide", trees},
		{"value", []string{"values"}}, {"statistic", []string{"values"}},
		{"metric", all}, {"derive", all}, {"sort", all}, {"top", append(slices.Clone(all), "messages", "regions",
			"values", "steps", "counters", "memory")}, {"focus", all}, {"internals", all}} {
		if r.Given(flag.name) && !slices.Contains(flag.views, view) {
			return usage.Errorf("--%s does not apply to the %s view; use it with --view %s", flag.name, view,
				strings.Join(flag.views, ", "))
		}
	}
	switch {
	case view == "messages" && r.Scope.IsStretch():
		return usage.Errorf("the messages view counts the calls of the whole run; drop --from and --to, " +
			"or use --view bottom-up --metric waiting")
	case view == "messages" && len(r.Scope.Groups) > 0:
		return usage.Errorf("--group does not apply to the messages view; choose ranks with --workers")
	case r.Depth < 0:
		return usage.Errorf("--depth cannot be negative; give a number of levels, or 0 for all")
	case r.HotPath && r.Given("top"):
		return usage.Errorf("--top does not apply to --hot-path; shorten the path with --depth")
	case view != "workers" && r.Sort != "" && !slices.Contains(views.Orders(), r.Sort):
		return usage.Errorf("cannot sort by %q; choose one of %s", r.Sort, strings.Join(views.Orders(), ", "))
	case r.HotPath && !slices.Contains([]views.Order{"", views.ByMean, views.BySelf, views.ByWaste},
		views.Order(r.Sort)):
		return usage.Errorf("--hot-path cannot follow %s; choose one of mean, self, waste", r.Sort)
	}
	return nil
}

// chooseMetrics defines the derived metrics, and returns those that were asked for, the main one last.
func (r *Request) chooseMetrics(run *cct.Run, stretch bool) (set *derive.Set, names []string, err error) {
	if set, err = derive.New(run, r.Definitions...); err != nil {
		return nil, nil, usage.Errorf("--derive: %w", err)
	}
	for _, m := range set.All() {
		if m.Formula != "" {
			names = append(names, m.Name)
		}
	}
	if r.Metric != "" {
		if _, err := set.Named(r.Metric); err != nil {
			return nil, nil, usage.Errorf("--metric: %w", err)
		}
		names = append(names, r.Metric)
	}
	for _, m := range set.All() {
		if stretch && (slices.Contains(names, m.Name) || m.Name == r.Sort) && !m.Traced() {
			return nil, nil, usage.Errorf("--from and --to go by traces, "+
				"which hold only the wall time and its activities, not %s; drop them, or choose another metric", m.Name)
		}
	}
	return set, names, nil
}

func (r *Request) model(result *pipeline.Result, data metrics.Data, o views.Options) (_ *views.Model, err error) {
	o.Rules, err = result.Rules()
	if err != nil {
		return nil, err
	}
	o.Focus, err = allContexts(data.Tree(), "--focus", r.Focus)
	if err != nil {
		return nil, err
	}
	o.Hide, err = allContexts(data.Tree(), "--hide", r.Hide)
	if err != nil {
		return nil, err
	}
	o.Internals, o.Progress = r.Internals, r.Progress.Passes("reading all workers")
	return views.New(data, o)
}

func allContexts(tree *cct.Tree, flag string, names []string) (all []cct.ContextID, err error) {
	for _, name := range names {
		contexts, err := query.Everywhere(tree, name)
		if err != nil {
			return nil, usage.Errorf("%s: %w", flag, err)
		}
		all = append(all, contexts...)
	}
	return all, nil
}

// request fills in a view's defaults.
func (r *Request) request(view, metric string, forPeople bool) views.Request {
	listed := views.Request{View: views.TopDown, Metric: metric, Order: views.ByMean, Top: r.Top, HotPath: r.HotPath}
	switch view {
	case "bottom-up":
		listed.View, listed.Order = views.BottomUp, views.BySelf
		if !r.HotPath {
			listed.Depth = usualCallers
		}
	case "flat":
		listed.View = map[string]views.Key{"function": views.ByFunction, "file": views.ByFile,
			"module": views.ByModule}[r.By]
		listed.Order, listed.Depth = views.BySelf, 1
	}
	listed.Order = cmp.Or(views.Order(r.Sort), listed.Order)
	if r.Given("depth") {
		listed.Depth = r.Depth
	}
	if forPeople && !r.Given("top") {
		listed.Top, listed.Least = usualRows, usualLeast
	}
	return listed
}

// writeRows prints a view that lists rows.
func (r *Request) writeRows(w io.Writer, result *pipeline.Result, s Setting, o Options) error {
	format := r.Format
	data, err := r.Scope.Narrowed(result)
	if err != nil {
		return err
	}
	set, names, err := r.chooseMetrics(data.Run(), o.Stretch)
	if err != nil {
		return err
	}
	model, err := r.model(result, data, views.Options{Verdict: s.Verdict, Metrics: set})
	if err != nil {
		return err
	}
	s.Focus, s.Hide, s.Internals = contextNames(data.Tree(), r.Focus), contextNames(data.Tree(), r.Hide), r.Internals
	forPeople, metric := format == AsText || format == AsMarkdown, ""
	if len(names) > 0 {
		metric = names[len(names)-1]
	}
	if r.View != "workers" {
		listing, err := model.List(r.request(r.View, cmp.Or(metric, derive.Wall), forPeople))
		if err != nil {
			return err
		}
		return Listing(w, listing, s, format, o)
	}
	top, order := r.Top, views.ByWorker
	if forPeople && !r.Given("top") {
		top = usualWorkers
	}
	if top > 0 && top < len(data.Run().Workers) { // both ends are shown, and so the outliers
		order = cmp.Or(metric, derive.Work)
	}
	sheet, err := model.WorkerTable(names, cmp.Or(r.Sort, order))
	if errors.Is(err, views.ErrOrder) {
		return usage.Errorf("%w", err)
	} else if err != nil {
		return err
	}
	return Workers(w, sheet, top, s, format, o)
}

// contextNames adds to each id the name that it stands for.
func contextNames(tree *cct.Tree, given []string) []string {
	names := slices.Clone(given)
	for i, text := range given {
		if id, err := strconv.Atoi(text); err == nil && id >= 0 && id < tree.Len() {
			names[i] = textfmt.Shorten(tree.Frame(cct.ContextID(id)).Name, 60) + " (id " + text + ")"
		}
	}
	return names
}
