package blame

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/infer"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
)

// Steps divides the waste among the steps that a program marks. A mark ends a step, so
// the first includes all that went before.
type Steps struct {
	// Count is the number of steps that lie wholly in what was analysed.
	Count uint64 `json:"count"`
	// MeanSeconds and MeanWasteSeconds are those of one step, without the run's first and paused ones
	// if there are others.
	MeanSeconds      float64 `json:"mean_seconds"`
	MeanWasteSeconds float64 `json:"mean_waste_seconds"`
	// The report's waste is the sum of these two. Without traces it all counts as outside.
	WasteSeconds        float64 `json:"waste_seconds"`
	OutsideWasteSeconds float64 `json:"outside_waste_seconds"`
	// Trend is Growing or Shrinking if the waste of a step changes beyond noise, Steady if it
	// does not, and "" if that cannot be told. With it come the waste of an early and of a late step.
	Trend             string  `json:"trend,omitempty"`
	StartWasteSeconds float64 `json:"start_waste_seconds"`
	EndWasteSeconds   float64 `json:"end_waste_seconds"`
	// Pooled says that steps share a range because they are shorter than a sample.
	Pooled bool `json:"pooled"`
	// Ranges has the steps in order, in at most about a thousand parts.
	Ranges []StepRange `json:"ranges,omitempty"`
}

// StepRange is one step or several. Its times are sums over them.
type StepRange struct {
	First        uint64  `json:"first"` // counted from 1
	Last         uint64  `json:"last"`
	FromSeconds  float64 `json:"from_seconds"` // where it starts in the run
	Seconds      float64 `json:"seconds"`
	WasteSeconds float64 `json:"waste_seconds"`
	// Paused says that the program paused the measurement in it, so that its waste is incomplete.
	Paused bool `json:"paused,omitempty"`
	// Heaviest has the most useful time, and is nil if nobody stands out.
	Heaviest *Heaviest `json:"heaviest,omitempty"`
	// Finding is the one in which it has most excess, counted from 1, or 0.
	Finding int `json:"finding,omitempty"`
}

// Heaviest names a worker.
type Heaviest struct {
	Rank   int    `json:"rank"`
	Thread int    `json:"thread"`
	Host   string `json:"host"`
}

// Count returns the number of steps.
func (r StepRange) Count() float64 { return float64(r.Last - r.First + 1) }

const maxStepRanges = 1024

// stepTimeline cuts the analysed time into ranges of steps.
type stepTimeline struct {
	ranges  []values.Stretch
	edges   []cct.Time       // of the ranges, and so one more
	offsets map[int]cct.Time // by how much each rank's clock is ahead
	pooled  bool
}

// planSteps makes the step timeline, if whole steps were marked in the analysed time.
func (a *analysis) planSteps(whole *infer.Inference) error {
	if a.values.Steps() == 0 {
		return nil
	}
	c := &stepTimeline{offsets: map[int]cct.Time{}}
	if a.Run.Traced && len(a.Hosts) > 1 {
		grid, err := whole.Grid()
		if err != nil {
			return err
		}
		for w, offset := range grid.Offsets {
			c.offsets[a.Workers[w].Rank] = cct.Time(offset)
		}
	}
	ends := a.values.Ends(func(rank int) cct.Time { return c.offsets[rank] })
	if last := &ends[len(ends)-1]; !a.Stretch() && last.At.Sub(a.End) < a.Run.Period {
		// rounding can end a run before its last mark
		last.At = min(last.At, a.End)
	}
	if ends[0].At >= a.Origin { // or else measuring began later than the steps
		ends = slices.Insert(ends, 0, values.Mark{At: a.Origin})
	}
	ends = slices.DeleteFunc(ends, func(m values.Mark) bool { return m.At < a.Start || m.At > a.End })
	if len(ends) > 1 {
		c.divide(ends, a.Run.Period)
		a.stepTimeline, whole.Edges = c, c.edges
	}
	return nil
}

// divide makes ranges that are long enough for samples, few enough, and about alike. Step 1 stays alone.
func (c *stepTimeline) divide(ends values.Marks, period time.Duration) {
	from, last := ends[0], ends[len(ends)-1]
	c.edges = []cct.Time{from.At}
	add := func(to values.Mark) {
		c.ranges = append(c.ranges, values.Stretch{First: from.Step + 1, Last: to.Step})
		c.edges = append(c.edges, to.At)
		from = to
	}
	if from.Step == 0 && ends[1].Step == 1 {
		add(ends[1])
	}
	steps, least := last.Step-from.Step, period
	if steps > 0 && last.At.Sub(from.At)/time.Duration(steps) < period {
		least *= time.Duration(threshold.FewSamples)
	}
	for _, m := range ends {
		long := m.At.Sub(from.At) >= least
		c.pooled = c.pooled || !long && m.Step > from.Step && m != last
		if m.Step > from.Step && (m == last || long && (m.Step-from.Step)*maxStepRanges >= steps) {
			add(m)
		}
	}
}

// steps adds up the groups' waste in each range, with the shares by which they count in the report.
func (a *analysis) steps(r *Report) *Steps {
	c := a.stepTimeline
	if c == nil {
		return nil
	}
	s := &Steps{Pooled: c.pooled}
	var wastes [][]float64
	for _, v := range a.verdicts {
		wastes = append(wastes, v.stepWaste())
	}
	for i, stretch := range c.ranges {
		part := StepRange{First: stretch.First, Last: stretch.Last, FromSeconds: c.edges[i].Sub(a.Origin).Seconds(),
			Seconds: c.edges[i+1].Sub(c.edges[i]).Seconds()}
		var most float64
		for g, v := range a.verdicts {
			if v.phases == nil {
				continue
			}
			part.Paused = part.Paused || v.phases[i].paused
			waste := v.credit * wastes[g][i]
			part.WasteSeconds += waste
			if waste > most {
				most = waste
				part.Heaviest, part.Finding = v.lateIn(i, wastes[g][i], r.Findings)
			}
		}
		s.Ranges = append(s.Ranges, part)
		s.Count += part.Last - part.First + 1
		s.WasteSeconds += part.WasteSeconds
	}
	s.OutsideWasteSeconds = max(r.WasteSeconds-s.WasteSeconds, 0)
	regular := s.Ranges
	if len(regular) > 1 && regular[0].Last == 1 {
		regular = regular[1:]
	}
	// A program may pause in every step, and then those are all alike.
	if whole := slices.DeleteFunc(slices.Clone(regular), func(r StepRange) bool { return r.Paused }); len(whole) > 0 {
		regular = whole
	}
	s.MeanSeconds, s.MeanWasteSeconds = perStep(regular)
	if a.Run.Traced && len(a.Workers) > 1 && !r.TooShort() {
		a.stepTrend(s, regular)
	}
	return s
}

// stepWaste divides the waste among the ranges of steps, and lastly the time outside them.
func (v *verdict) stepWaste() []float64 {
	wastes := make([]float64, len(v.Edges))
	add := func(waste float64, weights []float64) {
		if sum := floats.Sum(weights); sum > 0 {
			floats.AddScaled(wastes, waste/sum, weights)
		}
	}
	add(v.within.Waste+v.within.Unresolved.Seconds, v.within.ByStep)
	add(v.between.Waste+v.between.Unresolved.Seconds, v.between.ByStep)
	add(v.lock.Waste, v.within.LockByStep)
	return wastes
}

func perStep(ranges []StepRange) (seconds, waste float64) {
	var count float64
	for _, r := range ranges {
		count, seconds, waste = count+r.Count(), seconds+r.Seconds, waste+r.WasteSeconds
	}
	return seconds / count, waste / count
}

// lateIn names the heaviest worker of a range, and its cause among the reported findings.
func (v *verdict) lateIn(i int, waste float64, reported []Finding) (*Heaviest, int) {
	p := v.phases[i]
	// A lead of one sample may be chance.
	if p.most-p.least <= survey.ToNanoseconds(v.Period)+1e-9 || p.most-p.mean < threshold.Marked*waste {
		return nil, 0
	}
	w := v.Workers[p.heaviest]
	load := &Heaviest{w.Rank, w.Thread, w.Host}
	if len(p.in) == 0 {
		return load, 0
	}
	excess := floats.SubTo(make([]float64, len(p.in)), p.in, p.meanIn)
	top := floats.MaxIdx(excess)
	if excess[top] < threshold.Marked*(p.most-p.mean) {
		return load, 0
	}
	own := v.findings[top]
	return load, 1 + slices.IndexFunc(reported, func(f Finding) bool {
		return f.Context == own.Context && f.Kind == own.Kind ||
			slices.ContainsFunc(f.Parts, func(p Part) bool { return p.Context == own.Context })
	})
}
