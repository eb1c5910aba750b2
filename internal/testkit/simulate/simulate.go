// Package simulate runs model programs whose waste is known, at sizes that no
// test machine has, and scores the analysis against them.
//
// A model runs in continuous time and is sampled on each host's tick, as the agent
// would sample it. It then runs again with the same random numbers, each step's
// work spread evenly and no locks. The time that this saves is the truth.
package simulate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/merge"
)

// Period is the time between samples: the agent's default of 250 Hz.
const Period = 4 * time.Millisecond

// Setup decides a run completely.
type Setup struct {
	Model *Model
	// Workers must be 4, or a multiple of 8.
	Workers int
	Seed    uint64
	Steps   int
	// StepSamples is the length of the shortest steps, in periods. Imbalance and
	// communication add to it.
	StepSamples float64
	// Noise is the standard deviation of the time of each call, as a share of it.
	Noise float64
	// Hosts share the ranks in blocks, and tick at unrelated instants. At most one
	// is used for each rank.
	Hosts int
	// Skew bounds the error of a host's clock, in both directions.
	Skew time.Duration
}

// Pace says how steps compare with the period.
type Pace bool

// The paces.
const (
	LongSteps  Pace = false // of 10 to 40 samples
	ShortSteps Pace = true  // of less than one, imbalance included
)

func (p Pace) String() string {
	if p == ShortSteps {
		return "short steps"
	}
	return "long steps"
}

// Trial draws the circumstances of a run from its seed: the length of steps, the
// hosts and their clocks. A balanced model gets noise that wastes under 0.5% of the run.
func Trial(model *Model, workers int, pace Pace, seed uint64) Setup {
	random := rand.New(rand.NewPCG(seed, model.salt()+uint64(workers)))
	s := Setup{Model: model, Workers: workers, Seed: seed, Steps: 60,
		StepSamples: 10 * math.Pow(4, random.Float64()), Noise: 0.005 + 0.015*random.Float64()}
	if pace == ShortSteps {
		const samples = 600 // as many as the shortest run of long steps has
		s.StepSamples = 0.2 + 0.25*random.Float64()
		s.Steps = int(samples / s.StepSamples)
	}
	if model.Balanced() {
		// The largest of n normal deviates is a little under √(2 ln n).
		s.Noise = 0.004 / math.Sqrt(2*math.Log(float64(workers)))
	}
	cores := []int{16, 32, 64}[random.IntN(3)]
	s.Hosts = workers / cores
	if workers < 16 {
		s.Hosts = 1 + random.IntN(2)
	}
	s.Hosts = max(s.Hosts, model.hosts, 1)
	s.Skew = []time.Duration{100 * time.Microsecond, 3 * time.Millisecond, 30 * time.Millisecond}[random.IntN(3)]
	return s
}

func (s Setup) String() string {
	ranks := s.Workers / s.Model.layout.team(s.Workers)
	return fmt.Sprintf("%s, %d workers, seed %d (%d steps of %.2f samples, noise %.2f%%, %d hosts, skew %v)",
		s.Model.Name, s.Workers, s.Seed, s.Steps, s.StepSamples, 100*s.Noise, min(s.Hosts, ranks), s.Skew)
}

// Truth is what a run really took and wasted.
type Truth struct {
	ElapsedSeconds float64
	WasteSeconds   float64
	// WithinRankSeconds is what balancing each rank's threads alone would save.
	WithinRankSeconds float64
	// Culprit is the worker that the model singles out, if it singles one out. It
	// is on the slow host, if there is one.
	Culprit int
}

// Run is a measurement of a model, and the truth about it.
type Run struct {
	Setup
	Truth Truth
	// Profiles has one traced profile for each rank. They share their frames and nodes.
	Profiles []*cct.Profile
}

// Run runs the model. Equal setups give equal runs.
func (s Setup) Run() *Run {
	measured := execute(s, asWritten)
	elapsed := measured.elapsed()
	truth := Truth{ElapsedSeconds: elapsed, WasteSeconds: elapsed - execute(s, evenEverywhere).elapsed(),
		Culprit: measured.culprit}
	switch len(measured.teams) {
	case 1:
		truth.WithinRankSeconds = truth.WasteSeconds
	case s.Workers:
	default:
		truth.WithinRankSeconds = elapsed - execute(s, evenInRanks).elapsed()
	}
	return &Run{Setup: s, Truth: truth, Profiles: measured.profiles()}
}

// Sources returns the ranks as a merge takes them, any number of times.
func (r *Run) Sources() []merge.Source {
	sources := make([]merge.Source, len(r.Profiles))
	for i, p := range r.Profiles {
		sources[i] = source{p}
	}
	return sources
}

type source struct{ profile *cct.Profile }

func (s source) Load() (*cct.Profile, error) {
	p := *s.profile
	p.Frames, p.Nodes, p.Threads = slices.Clone(p.Frames), slices.Clone(p.Nodes), slices.Clone(p.Threads)
	for i := range p.Threads {
		t := &p.Threads[i]
		t.Nodes, t.Costs, t.Trace = slices.Clone(t.Nodes), slices.Clone(t.Costs), slices.Clone(t.Trace)
	}
	return &p, nil
}

// Evidence is what an analysis is given.
type Evidence bool

// The kinds of evidence.
const (
	Traces        Evidence = false
	ProfilesAlone Evidence = true
)

func (e Evidence) String() string {
	if e == ProfilesAlone {
		return "profiles"
	}
	return "traces"
}

// noAddresses is the symbolizer of profiles whose frames all have names.
type noAddresses struct{}

func (noAddresses) Resolve(cct.Module, cct.Address) *cct.Location {
	return &cct.Location{Frames: []cct.Frame{{Kind: cct.Marker, Name: cct.UnknownCode}}}
}

// Merge merges the run as the command does by default. The caller must close the result.
func (r *Run) Merge(ruleSet *rules.Rules, evidence Evidence) (*merge.Result, error) {
	return merge.Merge(context.Background(), r.Sources(), merge.Options{Symbolizer: noAddresses{}, Classifier: ruleSet,
		Threshold: merge.DefaultThreshold, Jobs: 1, NoTraces: evidence == ProfilesAlone})
}

// Analyse merges the run and returns the verdict on it. The options must have rules.
func (r *Run) Analyse(evidence Evidence, o blame.Options) (*blame.Report, error) {
	data, err := r.Merge(o.Rules, evidence)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return blame.Analyse(context.Background(), data, o)
}
