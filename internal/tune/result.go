package tune

import (
	"cmp"
	"math"
	"os"
	"regexp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune/search"
	"github.com/hpcimb/hpcimb/internal/tune/stats"
	"github.com/hpcimb/hpcimb/metrics"
)

// smallGain is the most that an interval may leave open, for us to say that there is no gain.
const smallGain = 0.05

// Outcome is a search's answer.
type Outcome string

// The outcomes.
const (
	Faster    Outcome = "faster"
	NoGain    Outcome = "no_gain"
	Undecided Outcome = "undecided" // the runs were too few to tell
	AllFailed Outcome = "all_failed"
	NoKnobs   Outcome = "no_knobs"
)

// Result is what a search found. Lists are never nil.
type Result struct {
	Schema      int      `json:"schema"`
	Command     []string `json:"command"`
	Outcome     Outcome  `json:"outcome"`
	Interrupted bool     `json:"interrupted"`
	// Recommendation is nil unless the outcome is Faster.
	Recommendation *Recommendation `json:"recommendation"`
	// Confirmation is nil if the best setting had too few fresh runs.
	Confirmation *Confirmation `json:"confirmation"`
	// Settings has the baseline, then the others by their gain in the search, and those that failed last.
	Settings []Tried         `json:"settings"`
	Knobs    []Knob          `json:"knobs"`
	Space    float64         `json:"space"` // the number of settings that there are
	Strategy search.Strategy `json:"strategy"`
	Seed     uint64          `json:"seed"`
	Budget   Budget          `json:"budget"`
	Spent    Budget          `json:"spent"`
	File     string          `json:"file"`
	Warnings []cct.Warning   `json:"warnings"`
}

// Recommendation is a setting that was shown to be faster.
type Recommendation struct {
	Setting Setting  `json:"setting"`
	Command []string `json:"command"`
	Lines   []string `json:"lines"` // to paste into a shell
}

// Confirmation compares the best setting with the baseline in fresh runs.
type Confirmation struct {
	Setting Setting    `json:"setting"`
	Pairs   int        `json:"pairs"`
	Gain    stats.Gain `json:"gain"` // with a confidence of at least 95%
	// The medians of those runs.
	BaselineSeconds float64 `json:"baseline_seconds"`
	Seconds         float64 `json:"seconds"`
}

// Tried sums up the runs of one setting.
type Tried struct {
	Setting Setting `json:"setting"`
	Status  Status  `json:"status"`
	Runs    int     `json:"runs"`    // that succeeded
	Seconds float64 `json:"seconds"` // their median
	// Gain is over the baseline's runs at about the same time in the search, or nil. It flatters the best.
	Gain       *float64 `json:"gain"`
	ExitStatus int      `json:"exit_status,omitempty"`
	Failure    string   `json:"failure,omitempty"`
	Output     []string `json:"output,omitempty"`
}

func (t *tuner) result(v decision) *Result {
	p := t.Plan
	axes, _ := p.grid()
	r := &Result{
		Schema:      Schema,
		Command:     p.Command,
		Outcome:     Undecided,
		Interrupted: t.ctx.Err() != nil,
		Settings:    t.table.summary(),
		Knobs:       append([]Knob{}, p.Knobs...),
		Space:       min(search.Size(axes), math.MaxFloat64),
		Strategy:    p.Strategy,
		Seed:        p.Seed,
		Budget:      p.Budget,
		Spent:       t.Spent(),
		File:        t.name,
		Warnings:    append([]cct.Warning{}, p.Warnings...),
	}
	if v.gain != nil {
		var old, changed []float64
		for _, pair := range v.pairs {
			old, changed = append(old, pair.Old), append(changed, pair.New)
		}
		r.Confirmation = &Confirmation{v.setting, len(v.pairs), *v.gain, metrics.Median(old), metrics.Median(changed)}
	}
	if n := len(t.Runs); n > 0 && t.Runs[n-1].Status == Cut && t.usual() == 0 {
		r.Warnings = append(r.Warnings,
			cct.Warning{Code: "unfinished", Message: "the budget ran out " + textfmt.Seconds(t.Runs[n-1].Seconds) +
				" into a run of the baseline; give one of twenty runs or more, or a shorter input"})
	}
	switch {
	case r.Space == 1:
		r.Outcome = NoKnobs
	case v.setting == nil && len(r.Settings) > 1 && !r.Interrupted:
		r.Outcome = AllFailed
	case v.gain != nil && worthwhile(*v.gain):
		r.Outcome, r.Recommendation = Faster, p.recommend(v.setting)
		r.Warnings = append(r.Warnings, p.caveats(v)...)
	case v.gain != nil && v.gain.High < smallGain:
		r.Outcome = NoGain
	}
	return r
}

func (t *table) summary() (rows []Tried) {
	for _, c := range t.trials {
		row := Tried{Setting: c.setting, Status: Succeeded, Runs: len(c.all), Seconds: metrics.Median(c.all)}
		if f := c.failure; f != nil {
			row.Status, row.ExitStatus, row.Failure, row.Output = f.Status, f.ExitStatus, f.Failure, f.Output
		} else if len(c.times) > 0 && c != t.baseline() {
			row.Gain = new(-math.Expm1(t.score(c)))
		}
		rows = append(rows, row)
	}
	order := func(row Tried) float64 {
		switch {
		case row.Status != Succeeded:
			return math.Inf(1)
		case row.Gain == nil:
			return math.MaxFloat64
		}
		return -*row.Gain
	}
	slices.SortStableFunc(rows[1:], func(a, b Tried) int { return cmp.Compare(order(a), order(b)) })
	return rows
}

func (p *Plan) recommend(s Setting) *Recommendation {
	r := &Recommendation{Setting: s, Command: p.command(s)}
	for _, k := range p.Knobs {
		_, changed := s[k.Name]
		// A value from --baseline was part of what was measured, though the shell does not have it.
		if value, set := s.value(k); set && k.isVariable() && (changed || value != os.Getenv(k.Name)) {
			r.Lines = append(r.Lines, "export "+k.Name+"="+quote(value))
		}
	}
	if slices.ContainsFunc(p.Knobs, func(k Knob) bool { return k.InCommand }) {
		r.Lines = append(r.Lines, CommandLine(r.Command))
	}
	return r
}

// caveats are what to know before following a recommendation.
func (p *Plan) caveats(v decision) (warnings []cct.Warning) {
	if v.unchecked && len(v.setting) > 1 {
		warnings = append(warnings, cct.Warning{Code: "not_pruned",
			Message: "the budget left no runs to check that each of these knobs is needed"})
	}
	var flags []string
	for _, k := range p.Knobs {
		if _, changed := v.setting[k.Name]; changed && k.isVariable() {
			flags = append(flags, "-x", k.Name)
		}
	}
	if len(flags) > 0 && slices.ContainsFunc(p.Command, mpiLauncher.MatchString) {
		warnings = append(warnings, cct.Warning{Code: "forwarding",
			Message: "Open MPI passes variables to other hosts only when told: give it " + CommandLine(flags)})
	}
	return warnings
}

var mpiLauncher = regexp.MustCompile(`(^|/)((mpirun|mpiexec)(\.openmpi)?|orterun|prterun)$`)
