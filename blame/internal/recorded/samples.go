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

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
)

// poolKey names the pieces that are pooled.
type poolKey struct {
	group    int
	site     int32
	lateness int8
	ofRank   int8  // the lateness of a thread's rank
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
	pace, excess       float64 // on the critical path, and the part of those beyond the mean of their phases
	mean               float64 // that the path would hold instead if the pieces were equal
	teamMean, teamPace float64 // likewise, as in an outcome
	awaited            float64 // by which the balanced run's path exceeds the mean
	sampled, squares   float64 // the sum of the samples, and that of each times the scale of its window
	cells              map[survey.Cell]float64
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
		return cmp.Or(x.group-y.group, int(x.site-y.site), int(x.lateness)-int(y.lateness),
			int(x.ofRank)-int(y.ofRank), int(x.after-y.after))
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
		visit(key, sampled, survey.Pool{Site: key.site, Pace: survey.Scale(sampled.shares(), own.pace),
			Mean: survey.Scale(sampled.shares(), own.mean+own.presence()), Excess: own.excess})
	}
}

// tiny is less than any seconds that matter.
const tiny = 1e-9

// presence is added to a mean, so that it says what code lies off the path too.
func (p *pool) presence() float64 { return tiny * p.sampled }

func (p *pool) add(o *pool, scale float64) {
	p.pace += scale * o.pace
	p.excess += scale * o.excess
	p.mean += scale * o.mean
	p.teamMean += scale * o.teamMean
	p.teamPace += scale * o.teamPace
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
