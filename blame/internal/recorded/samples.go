package recorded

// Clocks say how long the pieces of work were, and samples what code they were in. Pieces that end at one site and were
// about as late are taken to be alike, on whichever rank. Their samples are pooled, and so pieces far shorter than a
// sample are placed too.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
)

// poolKey names the pieces that are pooled.
type poolKey struct {
	group    int
	site     int32
	lateness int8
	after    int32 // the site at which they begin
}

// lateness divides pieces by how far their member is from the mean of its phase, in steps of half an octave.
// The heaviest are set apart.
func lateness(work, mean, most time.Duration) int8 {
	const steps, heaviest = 2, 64
	deviation := float64(work-mean) / float64(max(mean, 1))
	size := min(max(steps*math.Log2(math.Abs(deviation)/threshold.Late), 0), heaviest/2-1)
	if work == most && size >= 1 {
		return heaviest + int8(size)
	}
	return int8(math.Copysign(size, deviation))
}

// pool counts seconds.
type pool struct {
	pace, excess     float64 // on the critical path, and the part of those beyond the mean of their phases
	mean             float64 // that the path would hold instead if the pieces were equal
	awaited          float64 // by which the balanced run's path exceeds the mean
	sampled, squares float64 // the sum of the samples, and that of each times the scale of its window
	cells            map[survey.Cell]float64
}

type pools map[poolKey]*pool

func (p pools) at(key poolKey) *pool {
	if p[key] == nil {
		p[key] = &pool{cells: map[survey.Cell]float64{}}
	}
	return p[key]
}

func (p pools) keys() []poolKey {
	return slices.SortedFunc(maps.Keys(p), func(x, y poolKey) int {
		return cmp.Or(x.group-y.group, int(x.site-y.site), int(x.lateness)-int(y.lateness), int(x.after-y.after))
	})
}

// bySite adds up the pools of each site.
func (p pools) bySite() pools {
	sites := pools{}
	for _, key := range p.keys() {
		sites.at(poolKey{group: key.group, site: key.site}).add(p[key], 1)
	}
	return sites
}

// each visits the pools in order, with their work on the path and its mean. One without samples goes by its site's.
func (p pools) each(visit func(key poolKey, sampled *pool, work survey.Pool)) {
	sites := p.bySite()
	for _, key := range p.keys() {
		own, sampled := p[key], p[key]
		if own.sampled == 0 {
			sampled = sites[poolKey{group: key.group, site: key.site}]
		}
		// The mean is never quite 0, so that it says what code lies off the path too.
		visit(key, sampled, survey.Pool{Site: key.site, Pace: survey.Scale(sampled.shares(), own.pace),
			Mean: survey.Scale(sampled.shares(), own.mean+1e-9*own.sampled), Excess: own.excess})
	}
}

func (p *pool) add(o *pool, scale float64) {
	p.pace += scale * o.pace
	p.excess += scale * o.excess
	p.mean += scale * o.mean
	p.awaited += scale * o.awaited
	p.sampled += scale * o.sampled
	p.squares += scale * scale * o.squares
	for c, seconds := range o.cells {
		p.cells[c] += scale * seconds
	}
}

// shares divides one second as the samples are. Without any, it is in no known code.
func (p *pool) shares() (cells []survey.Cell) {
	if p.sampled == 0 {
		return []survey.Cell{{Seconds: 1}}
	}
	for c, sampled := range p.cells {
		cells = append(cells, survey.Cell{Node: c.Node, State: c.State, Seconds: sampled / p.sampled})
	}
	slices.SortFunc(cells, func(x, y survey.Cell) int { return cmp.Or(int(x.Node-y.Node), int(x.State)-int(y.State)) })
	return cells
}

// addVariance adds that of each node's inclusive part in some seconds, whose share of the samples is binomial.
func (p *pool) addVariance(variance []float64, in *survey.Survey, seconds float64) {
	samples := p.sampled * p.sampled / max(p.squares, 1e-18) / in.Period
	in.Scopes.EachInclusive(p.shares(), func(id survey.Node, share float64) {
		share = (share*samples + 1) / (samples + 2) // all of a few samples prove little
		variance[id] += seconds * seconds * share * (1 - share) / (samples + 1)
	})
}

// laneWork is what one lane did in one window.
type laneWork struct {
	pools
	replay.Span
	window  *window
	group   int
	classes []int8 // the lateness of each of the window's pieces
	// discord is the seconds that samples show waiting for ranks between calls, less those at work within calls. The
	// second can only be true of a rank with several threads.
	discord float64
	sampled float64 // the seconds of the samples between calls
}

// place adds a window's pieces of work to the pools.
func (r *Run) place(w *window, readers []reader) error {
	classes := make([]int8, len(w.Events))
	for _, p := range w.Phases {
		mean, most := w.Extent(w.outcome.Own.Work, p)
		for _, s := range p {
			for e, class := s.First, lateness(w.outcome.Own.Work.Sum(s), mean, most); e < s.End; e++ {
				classes[e] = class
			}
		}
	}
	return survey.InOrder(r.Jobs, len(w.Lanes), func(own *laneWork, l int) error {
		*own = laneWork{pools: pools{}, window: w, Span: w.cores[l], classes: classes}
		if own.First == own.End {
			return nil
		}
		rank := w.Members[l]
		own.group = r.GroupOf[rank]
		own.addPieces()
		return own.addSamples(r.Survey, &readers[rank])
	}, func(own *laneWork) {
		for _, key := range own.keys() {
			p, anyStart, anyLateness := own.pools[key], key, key
			anyStart.after, anyLateness.lateness = 0, 0
			r.pools.at(anyStart).add(p, w.Waits)
			r.byTime.at(anyStart).add(p, w.Time)
			r.byEnds.at(anyLateness).add(p, w.Waits)
		}
		if own.First < own.End {
			r.clocked[w.Members[own.Lane]] += w.outcome.Own.Work.Sum(own.Span).Seconds()
			r.sampled[w.Members[own.Lane]] += own.sampled
		}
		r.discord += w.Time * w.Weights[own.Lane] * own.discord
	})
}

func (l *laneWork) poolOf(e int32) *pool {
	key := poolKey{group: l.group, site: l.window.Events[e].Site, lateness: l.classes[e]}
	if e > l.window.Lanes[l.Lane].First {
		key.after = l.window.Events[e-1].Site
	}
	return l.at(key)
}

func (l *laneWork) addPieces() {
	w, o := l.window, l.window.outcome
	for e := l.First; e < l.End; e++ {
		p, work, even := l.poolOf(e), o.Own.Work[e].Seconds(), o.Even.Work[e].Seconds()
		p.pace += o.Path.Work[e] * work
		p.excess += o.Path.Work[e] * (work - even)
		p.mean += o.Mean[e] * work
		p.awaited += (w.evenPath.Work[e] - w.Weights[l.Lane]/w.weight) * even
	}
}

func (l *laneWork) addSamples(s *survey.Survey, rank *reader) error {
	events, e := l.window.Events, l.First
	from, to := l.window.Interval(l.Span)
	rank.eachSample(cct.Time(s.Run.Period), from, to, func(t cct.Time, span survey.Span, seconds float64) {
		for events[e].Entry < t {
			e++
		}
		switch inCall := e > l.First && t <= events[e-1].Exit; {
		case inCall && span.State.Useful() && events[e-1].State != cct.Starting:
			l.discord -= seconds
		case inCall:
		case survey.ForRanks(span.State) && span.Node != survey.NoProcess:
			l.discord += seconds
		default:
			p := l.poolOf(e)
			p.cells[survey.Cell{Node: span.Node, State: span.State}] += seconds
			p.sampled += seconds
			p.squares += seconds
			l.sampled += seconds
		}
	})
	if len(rank.threads) == 1 {
		l.discord = max(l.discord, 0)
	}
	s.Advance(survey.TracePass*to.Sub(from).Seconds()/s.Elapsed, len(rank.threads))
	for _, c := range rank.threads {
		if c.Err != nil {
			return c.Err
		}
	}
	return nil
}

// reader reads what a rank did, forwards.
type reader struct {
	threads []survey.Cursor
	legs    []survey.Leg // of its threads, that remain
}

// eachSample visits the samples of the first thread: at the end of each span, and whole periods before that.
func (r *reader) eachSample(period, from, to cct.Time, visit func(cct.Time, survey.Span, float64)) {
	spans := make([]survey.Span, 0, len(r.threads))
	for from < to {
		span := r.threads[0].At(from + 1)
		if span.Node != survey.NoProcess && !span.NoCore {
			for t := span.End - (span.End-from-1)/period*period; t <= min(span.End, to); t += period {
				spans = r.standing(append(spans[:0], span), t-period/2)
				for _, s := range spans {
					visit(t, s, min(t-span.Start, period).Sub(0).Seconds()/float64(len(spans)))
				}
			}
		}
		from = span.End
	}
}

// standing adds the other threads' next samples after a time to the first's. It keeps those that stand for the rank:
// that of the thread which sets its pace, or else of all that work.
func (r *reader) standing(spans []survey.Span, t cct.Time) []survey.Span {
	for i := range r.threads[1:] {
		spans = append(spans, r.threads[i+1].At(t))
	}
	for len(r.legs) > 0 && r.legs[0].To <= t {
		r.legs = r.legs[1:]
	}
	if len(r.legs) > 0 && r.legs[0].From <= t && r.legs[0].Member < len(spans) &&
		spans[r.legs[0].Member].State.Useful() {
		return append(spans[:0], spans[r.legs[0].Member])
	}
	return survey.Representatives(spans)
}
