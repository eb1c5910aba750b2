package blame

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// Options steer an analysis. The zero value gives the defaults.
type Options struct {
	// Rules should be those that the data was merged with; nil means the built-in ones.
	Rules *Rules
	// From and To narrow the analysis to a stretch of the run, counted from its
	// start. That needs traces. A To of zero means the end.
	From, To time.Duration
	// Workers, unless nil, narrows it to these indices into the run's workers.
	Workers []int
	// Groups are compared only within themselves; workers in none form one more.
	// Without any, groups are looked for.
	Groups []Group
	// NoSource leaves the findings without lines of source, and reads no source file.
	NoSource bool
	// MapPath, unless nil, says where a source file is now, given the path that the compiler saw.
	MapPath func(path string) string
	// Sources, unless nil, are quoted in place of the files. They are an earlier report's.
	Sources map[string]map[int]string
	// Jobs is how many goroutines work at once; 0 means one for each CPU. The
	// result is the same for any number, bit for bit.
	Jobs int
	// Progress, unless nil, is told the share of the work that is done, by one
	// goroutine at a time. It never falls, and is 1 when Analyse succeeds.
	Progress func(done float64)
}

// Group is a set of workers with one role.
type Group struct {
	Name    string
	Workers []int // indices into the run's workers
}

// Analyse returns the verdict on a merged measurement. It ends with ctx's error if that is done first.
func Analyse(ctx context.Context, data metrics.Data, o Options) (*Report, error) {
	a, err := newAnalysis(ctx, data, o, forRanks)
	if err != nil {
		return nil, err
	}
	finder, err := a.begin(len(o.Groups) == 0)
	if err != nil {
		return nil, err
	}
	a.recorded, err = values.Read(data, a.index)
	if err != nil {
		return nil, err
	}
	if err = a.planSteps(); err != nil {
		return nil, err
	}
	r := &Report{Schema: Schema, Program: a.run.Program, Job: a.run.Job, ElapsedSeconds: a.measured,
		PausedSeconds: a.elapsed - a.measured, FromSeconds: o.From.Seconds(), Ranks: len(a.ranks),
		Workers: len(a.workers), Method: "profiles", Findings: []Finding{}, Groups: []GroupSummary{},
		Quality: a.quality(), Warnings: append([]cct.Warning{}, a.run.Warnings...)}
	if a.run.Traced {
		r.Method = "traces"
	}
	groups, err := a.groups(o.Groups, finder)
	if err != nil {
		return nil, err
	}
	if len(groups) > 1 {
		a.progress.expect(surveyCost * a.rowWork())
	}
	verdicts := make([]*verdict, len(groups))
	for i, group := range groups {
		member := a
		if len(groups) > 1 {
			if member, err = a.among(group.Workers); err != nil {
				return nil, err
			}
		}
		verdicts[i], err = member.judge()
		if err != nil {
			return nil, err
		}
	}
	a.combine(r, groups, verdicts)
	r.Efficiency = a.efficiency(verdicts)
	r.Warnings = slices.Concat(r.Warnings, a.oversubscribed(r.WasteSeconds), a.blindSpots(verdicts), a.unevenPauses(),
		a.withoutDebugData(), a.recorded.Warnings)
	if r.Warnings == nil {
		r.Warnings = []cct.Warning{}
	}
	if few := a.tooFewSamples(); few != nil {
		r.Findings, r.Warnings = []Finding{}, append(few, r.Warnings...)
	}
	r.Steps = a.steps(r, verdicts)
	r.followSteps()
	if err := r.annotate(data, o); err != nil {
		return nil, err
	}
	a.progress.finish()
	return r, nil
}

// annotate adds what comes from outside the samples: advice from the records of loops, warnings from
// those of regions, and lines from the source files. It takes the whole run's data.
func (r *Report) annotate(data metrics.Data, o Options) error {
	if o.From == 0 && o.To == 0 && o.Workers == nil { // a schedule's saving is predicted for the whole run
		if err := adviseOnLoops(data, r); err != nil {
			return err
		}
	}
	misuses, err := regions.Warnings(data, o.Workers)
	if err != nil {
		return err
	}
	r.Warnings = append(r.Warnings, misuses...)
	if o.NoSource {
		return nil
	}
	return r.quoteSource(data, o)
}

func newAnalysis(ctx context.Context, data metrics.Data, o Options, rankIdle func(cct.State) bool) (*analysis, error) {
	var err error
	if o.Rules == nil {
		o.Rules, err = rules.New()
		if err != nil {
			return nil, err
		}
	}
	if ctx.Done() != nil {
		data = metrics.Until(ctx, data)
	}
	origin, _ := data.Run().Interval()
	// Workers keep their numbers, so that they are worded as a part of the whole run.
	if data, err = metrics.Narrow(data, nil, o.From, o.To); err != nil {
		return nil, err
	}
	a := &analysis{data: data, run: data.Run(), scopes: newScopeTree(data.Tree(), o.Rules, nil),
		period: data.Run().Period.Seconds(), rules: o.Rules, origin: origin, stretch: o.From != 0 || o.To != 0,
		jobs: o.Jobs, rankIdle: rankIdle}
	if a.jobs <= 0 {
		a.jobs = runtime.GOMAXPROCS(0)
	}
	a.goroutines = sync.OnceValue(func() bool { return rules.Any(data.Tree().Frames(), rules.GoProgram) })
	a.start, a.end = a.run.Interval()
	a.end = max(a.end, a.start+1)
	a.elapsed = a.end.Sub(a.start).Seconds()
	index := slices.Compact(slices.Sorted(slices.Values(o.Workers)))
	if o.Workers == nil {
		for w := range a.run.Workers {
			index = append(index, w)
		}
	}
	if len(index) == 0 || index[0] < 0 || index[len(index)-1] >= len(a.run.Workers) {
		return nil, fmt.Errorf("the chosen workers are not among the run's %d", len(a.run.Workers))
	}
	a.choose(index)
	a.ungrafted = a.scopes
	return a, a.plan(o.Progress)
}

// begin makes the survey, and looks for groups in it if asked to. Grafts change the scope tree, and call for another.
func (a *analysis) begin(findGroups bool) (finder *groupFinder, err error) {
	survey := func(stages ...func(*rankBuffer)) error {
		if findGroups {
			finder = a.newGroupFinder()
			stages = append(stages, finder.take)
		}
		return a.survey(stages...)
	}
	g := newGrafter(a.scopes)
	if g == nil {
		err = survey()
		return finder, err
	}
	if err = survey(g.take); err != nil {
		return nil, err
	}
	if grafts := g.grafts(); len(grafts) > 0 {
		a.scopes = newScopeTree(a.data.Tree(), a.rules, grafts)
		a.progress.expect(surveyCost * a.rowWork())
		err = survey()
	}
	return finder, err
}

// verdict is what was found among workers with one role.
type verdict struct {
	*analysis
	within, between *estimate
	lock            *estimate
	holdersSeen     bool // if not, lock is placed where it is waited for
	unresolved      []cause
	dependency      *estimate // nil without traces
	other           []cell
	busy            []float64 // the time for which some thread of each rank worked
	unaligned       float64   // brief waits whose nature cannot be told across hosts

	stepWaste []float64  // for each range of the step timeline, with traces
	phases    []phase    // likewise
	codeTimes *codeTimes // nil unless steps or values were recorded, and traces
	credit    float64    // the share of the waste that counts in the report

	path     []Leg
	findings []Finding
	warnings []cct.Warning
}

func (v *verdict) waste() (seconds, variance float64) {
	for _, e := range []*estimate{v.within, v.between, v.lock} {
		seconds, variance = seconds+e.waste, variance+e.variance[root]
	}
	for _, s := range v.unresolved {
		seconds, variance = seconds+s.waste, variance+s.variance
	}
	return seconds, variance
}

// work returns the mean useful time.
func (a *analysis) work() float64 { return floats.Sum(a.useful()) / float64(len(a.workers)) }

func (a *analysis) judge() (*verdict, error) {
	v, err := a.fromProfiles()
	switch {
	case err != nil || !a.run.Traced:
	case len(a.workers) > 1:
		err = v.refine()
	default:
		v.path = a.appendLeg([]Leg{}, 0, a.workers[0].Start, a.workers[0].End)
	}
	if err == nil {
		err = v.makeFindings()
	}
	return v, err
}

func (a *analysis) quality() Quality {
	q := a.run.Quality
	quality := Quality{Samples: q.Samples, Unwound: 1, ExcludedThreads: q.ExcludedThreads, RateHz: 1 / a.period,
		Lost: map[string]int64{}, DroppedContexts: q.DroppedContexts}
	maps.Copy(quality.Lost, q.Lost)
	if a.run.Timed() {
		quality.Timed, quality.RateHz = true, 0
	}
	if q.Samples > 0 {
		quality.Unwound -= float64(q.Partial) / float64(q.Samples)
	}
	return quality
}

// combine fills in the waste, the findings and the other waiting. Groups that
// run side by side are as fast as the slowest: balancing one saves only until
// another sets the pace.
func (a *analysis) combine(r *Report, groups []Group, verdicts []*verdict) {
	wastes, paces := make([]float64, len(verdicts)), make([]float64, len(verdicts))
	var balanced float64
	for i, v := range verdicts {
		wastes[i], _ = v.waste()
		paces[i] = v.work() + wastes[i]
		balanced = max(balanced, v.work())
	}
	credits, slowest := slices.Clone(wastes), floats.MaxIdx(paces)
	inTurn := floats.Sum(paces) <= a.measured
	if !inTurn {
		for i := range credits {
			credits[i] = max(paces[i]-balanced, 0)
		}
		if sum := floats.Sum(credits); sum > 0 {
			floats.Scale((paces[slowest]-balanced)/sum, credits)
		}
	}
	var variance, ahead float64
	for i, v := range verdicts {
		scale := 1.0
		if wastes[i] > 0 && len(verdicts) > 1 {
			scale = min(credits[i]/wastes[i], 1)
		}
		if wastes[i] > a.measured { // a run of a few samples can seem to be
			scale = min(scale, a.measured/wastes[i])
		}
		_, noise := v.waste()
		v.credit = scale
		r.WasteSeconds, variance = r.WasteSeconds+scale*wastes[i], variance+scale*scale*noise
		r.BetweenRanksSeconds += scale * v.between.waste
		for _, f := range v.findings {
			f.scale(scale)
			if f.WasteSeconds >= minFindingShare*a.measured {
				f.Group = groups[i].Name
				r.Findings = append(r.Findings, f)
			}
		}
		for _, s := range v.unresolved {
			r.BetweenRanksSeconds += scale * s.between
		}
		r.Warnings = append(r.Warnings, v.warnings...)
		ahead += (balanced - v.work()) * float64(len(v.workers)) / float64(len(a.workers))
		if len(verdicts) > 1 {
			r.Groups = append(r.Groups, GroupSummary{groups[i].Name, len(v.workers), v.work(), wastes[i]})
		}
	}
	r.WasteErrorSeconds, r.WithinRankSeconds = margin(variance), max(r.WasteSeconds-r.BetweenRanksSeconds, 0)
	slices.SortStableFunc(r.Findings, func(x, y Finding) int { return cmp.Compare(y.WasteSeconds, x.WasteSeconds) })
	r.OtherWaiting, r.CriticalPath = verdicts[slowest].otherWaiting(ahead), verdicts[slowest].path
}

func (f *Finding) scale(by float64) {
	for _, seconds := range []*float64{&f.WasteSeconds, &f.WasteErrorSeconds, &f.BetweenRanksSeconds,
		&f.WithinRankSeconds, &f.AloneSeconds} {
		*seconds *= by
	}
}
