package blame

// When the waste arose. A walker judges whole epochs, which need not be the program's steps.
// What it finds in one is divided among the ranges of steps as the waiting in that epoch was.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// stepTotals holds instants for each range of steps, and lastly for the time outside them.
// The walkers of one band share it.
type stepTotals struct {
	edges []int32 // the first instant of each range, and the one after the last
	// What the walkers found, all waiting while another worked, and the waiting for locks.
	found, lost, locked []float64
}

// addStepTotals adds totals to a level, or returns nil if there are no steps.
func (l *level) addStepTotals(g *grid) *stepTotals {
	if g.stepTimeline == nil {
		return nil
	}
	l.stepTotals = append(l.stepTotals, g.newStepTotals())
	return l.stepTotals[len(l.stepTotals)-1]
}

func (g *grid) newStepTotals() *stepTotals {
	n, period := len(g.stepTimeline.edges), cct.Time(g.run.Period)
	a := &stepTotals{found: make([]float64, n), lost: make([]float64, n), locked: make([]float64, n)}
	for _, edge := range g.stepTimeline.edges { // an instant shows the sample that is taken half a period later
		a.edges = append(a.edges, int32(max(edge-g.first+period/2, 0)/period))
	}
	return a
}

// pendingWaits is one walker's waiting that has not been judged yet. It is nil without steps, and then does nothing.
type pendingWaits struct {
	*stepTotals
	weight       float64
	passed       int // how many edges
	window, rest []loss
}

type loss struct {
	epoch, part int32
	amount      float32
}

func (a *stepTotals) newPendingWaits(weight float64) *pendingWaits {
	if a == nil {
		return nil
	}
	return &pendingWaits{stepTotals: a, weight: weight}
}

// add takes in an instant.
func (p *pendingWaits) add(w *walker, instant int32) {
	if p == nil || w.counts[working] == len(w.sizes) {
		return
	}
	for p.passed < len(p.edges) && p.edges[p.passed] <= instant {
		p.passed++
	}
	part := (p.passed + len(p.edges) - 1) % len(p.edges)
	p.locked[part] += p.weight * float64(w.workers[forLock]) / w.size
	if w.counts[working] > 0 {
		amount := 1 - float64(w.workers[working]+w.workers[forLock])/w.size
		p.lost[part] += p.weight * amount
		p.window = addLoss(p.window, loss{w.epochFrom, int32(part), float32(amount)})
	}
}

func addLoss(list []loss, l loss) []loss {
	if last := len(list) - 1; last >= 0 && list[last].epoch == l.epoch && list[last].part == l.part {
		list[last].amount += l.amount
		return list
	}
	return append(list, l)
}

func (p *pendingWaits) divide(amount float64, among []loss) {
	var sum float64
	for _, l := range among {
		sum += float64(l.amount)
	}
	for i := 0; i < len(among) && sum > 0; i++ {
		p.found[among[i].part] += p.weight * amount * float64(among[i].amount) / sum
	}
}

// place takes the judgement of the next epochs of the window. Those before them join the rest.
func (p *pendingWaits) place(j judgement) {
	if p == nil {
		return
	}
	p.passOver(j.from)
	end := 0
	for end < len(p.window) && p.window[end].epoch < j.to {
		end++
	}
	p.divide(j.imbalance, p.window[:end])
	p.window = p.window[end:]
}

// passOver adds the window's epochs before an instant to the rest.
func (p *pendingWaits) passOver(end int32) {
	for ; p != nil && len(p.window) > 0 && p.window[0].epoch < end; p.window = p.window[1:] {
		p.rest = addLoss(p.rest, loss{0, p.window[0].part, p.window[0].amount})
	}
}

// placeWindow takes all that was found in a window of unresolved steps.
func (p *pendingWaits) placeWindow(amount float64) {
	if p != nil && amount > 0 {
		p.divide(amount, p.window)
		p.window = p.window[:0]
	}
}

// placeRest takes what the epochs that proved nothing alone do together.
func (p *pendingWaits) placeRest(amount float64) {
	if p != nil {
		p.divide(amount, p.rest)
	}
}

// divideWaste makes the verdict's waste in each range, which adds up to the whole.
func (v *verdict) divideWaste(t *traceAnalysis) {
	if v.stepTimeline == nil {
		return
	}
	v.stepWaste = make([]float64, len(v.stepTimeline.edges))
	within, between := v.within.waste, v.between.waste
	for _, s := range v.unresolved {
		within, between = within+s.waste-s.between, between+s.between
	}
	locks := t.newStepTotals()
	for i, l := range []*level{t.threads, t.ranks} {
		sum := t.newStepTotals()
		for _, a := range l.stepTotals {
			floats.Add(sum.found, a.found)
			floats.Add(sum.lost, a.lost)
			floats.Add(locks.locked, a.locked)
		}
		// Where profiles prove more than the path placed, the surplus goes by the waiting.
		waste := []float64{within, between}[i]
		placed := min(floats.Sum(sum.found)*v.period, waste)
		addShares(v.stepWaste, placed, sum.found)
		addShares(v.stepWaste, waste-placed, sum.lost)
	}
	addShares(v.stepWaste, v.lock.waste, locks.locked)
}

func addShares(to []float64, total float64, weights []float64) {
	if sum := floats.Sum(weights); sum > 0 {
		floats.AddScaled(to, total/sum, weights)
	}
}
