package blame

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
)

// workByThird is one worker's work in some code, early, midway and late in the code's time.
type workByThird [3]struct{ seconds, visits float64 }

// trend says how an imbalance changes over the run, if traces tell.
func (v *verdict) trend(s cause, loads []float64) (string, error) {
	if !v.Run.Traced {
		return "", nil
	}
	if s.rotation != nil && floats.Max(loads)-stat.Mean(loads, nil) < threshold.Most*s.Waste {
		if s.rotation.Jumping > threshold.Rotating*s.rotation.Imbalance && s.rotation.Jumps > threshold.StraySamples {
			return Rotating, nil
		}
		return Drifting, nil
	}
	var first, last cct.Time
	code := v.codeIn(s.Node)
	for _, w := range []int{floats.MaxIdx(loads), floats.MinIdx(loads)} {
		err := v.EachSpan(w, func(start cct.Time, span cct.Span) bool {
			if code.worksIn(span) {
				first, last = min(cmp.Or(first, start), start), max(last, span.End)
			}
			return true
		})
		if err != nil {
			return "", err
		}
	}
	heavy, err := v.workInThirds(floats.MaxIdx(loads), code, first, last)
	if err != nil {
		return "", err
	}
	light, err := v.workInThirds(floats.MinIdx(loads), code, first, last)
	if err != nil {
		return "", err
	}
	early, earlyError := v.contrast(heavy, light, 0)
	late, lateError := v.contrast(heavy, light, len(heavy)-1)
	if math.Abs(early-late) > max(threshold.Drift, math.Hypot(earlyError, lateError)) {
		return Drifting, nil
	}
	return Steady, nil
}

// contextSet marks the contexts in and below a node.
type contextSet []bool

func (v *verdict) codeIn(id survey.Node) contextSet {
	below, c := v.Scopes.Below(id), make(contextSet, len(v.Scopes.Of))
	for context, n := range v.Scopes.Of {
		c[context] = below[n]
	}
	return c
}

func (c contextSet) worksIn(span cct.Span) bool {
	return span.State.Useful() && !span.NoCore && c[span.Context]
}

func (v *verdict) workInThirds(w int, code contextSet, first, last cct.Time) (t workByThird, err error) {
	var left cct.Time
	err = v.EachSpan(w, func(start cct.Time, span cct.Span) bool {
		if !code.worksIn(span) {
			return true
		}
		for i := range t { // a worker that never waits can have one span for the whole run
			from, to := first+(last-first)/3*cct.Time(i), first+(last-first)/3*cct.Time(i+1)
			if inside := min(span.End, to).Sub(max(start, from)); inside > 0 {
				t[i].seconds += inside.Seconds()
				if start != left && start >= from {
					t[i].visits++
				}
			}
		}
		left = span.End
		return true
	})
	return t, err
}

// contrast returns the difference of two workers in one third, as a share of their
// sum, and how far it may be off. Visits of many samples are known better than chance
// would have it: but for their ends, and for one more or less falling into the third.
func (v *verdict) contrast(heavy, light workByThird, third int) (share, uncertainty float64) {
	h, l := heavy[third], light[third]
	sum := h.seconds + l.seconds
	if sum == 0 {
		return 0, math.Inf(1)
	}
	const sigmas = 2.5 // for the error of the visits' ends, in periods
	ends := sigmas * v.Period * math.Sqrt(max(h.visits, l.visits)) * math.Hypot(h.seconds, l.seconds) / (sum * sum)
	cut := 2 * h.seconds * l.seconds / (sum * sum) / max(min(h.visits, l.visits), 0.5)
	return (h.seconds - l.seconds) / sum, min(2*math.Sqrt(v.Period/sum), math.Hypot(ends, cut))
}

// stepTrend compares the first tenth of some ranges of steps with the last. Where the trend of
// a finding says who is late, this says what a step loses, whoever is.
func (a *analysis) stepTrend(s *Steps, ranges []StepRange) {
	const leastRanges, chance, change, notable = 3, 0.0005, 0.25, 0.02
	if len(ranges) < 2*leastRanges {
		return
	}
	n := max(len(ranges)/10, leastRanges)
	early, late := ranges[:n], ranges[len(ranges)-n:]
	first, start := perStep(early)
	last, end := perStep(late)
	s.Trend, s.StartWasteSeconds, s.EndWasteSeconds = Steady, start, end
	// Neighbours differ by the noise alone, whatever the trend. The ends may be noisier than the whole.
	noise := math.Sqrt(max(2*scatter(ranges), scatter(early)+scatter(late)) / float64(n))
	difference := math.Abs(end - start)
	beyond := difference > noise*distuv.StudentsT{Sigma: 1, Nu: 2 * float64(len(ranges)-1) / 3}.Quantile(1-chance)
	// Regular steps beat against the tick, and so gain or lose a sample for long. Their lengths are exact.
	const beat, inLength = 1.5, 0.5 // samples that a beat may fake, and the share of a change that lengths must show
	confirmed := difference > beat*a.Period || (last-first)/(end-start) > inLength
	if beyond && confirmed && difference > max(change*max(start, end), notable*s.MeanSeconds) {
		s.Trend = Growing
		if end < start {
			s.Trend = Shrinking
		}
	}
}

// scatter estimates the variance of a range's waste per step.
func scatter(ranges []StepRange) (variance float64) {
	for i, r := range ranges[1:] {
		difference := r.WasteSeconds/r.Count() - ranges[i].WasteSeconds/ranges[i].Count()
		variance += difference * difference / 2 / float64(len(ranges)-1)
	}
	return variance
}

// followSteps lets marked steps, which show a slow change better than thirds do, correct the trend of the finding that
// holds most of their waste.
func (r *Report) followSteps() {
	const most = 0.75
	if r.Steps == nil || r.Steps.Trend == Steady || r.Steps.Trend == "" || len(r.Findings) == 0 {
		return
	}
	if f := &r.Findings[0]; f.Trend == Steady && f.WasteSeconds >= most*r.WasteSeconds {
		f.Trend = Drifting
	}
}
