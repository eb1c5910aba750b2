package blame

// When the waste arose. A walker judges whole epochs, which need not be the program's steps.
// What it finds in one is divided among the ranges of steps as the waiting in that epoch was.

import (
	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// account holds instants for each range of steps, and lastly for the time outside them.
// The walkers of one band share it.
type account struct {
	edges []int32 // the first instant of each range, and the one after the last
	// What the walkers found, all waiting while another worked, and the waiting for locks.
	found, lost, locked []float64
}

// open adds an account to a level, or returns nil if there are no steps.
func (l *level) open(g *grid) *account {
	if g.calendar == nil {
		return nil
	}
	l.accounts = append(l.accounts, g.newAccount())
	return l.accounts[len(l.accounts)-1]
}

func (g *grid) newAccount() *account {
	n, period := len(g.calendar.edges), cct.Time(g.run.Period)
	a := &account{found: make([]float64, n), lost: make([]float64, n), locked: make([]float64, n)}
	for _, edge := range g.calendar.edges { // an instant shows the sample that is taken half a period later
		a.edges = append(a.edges, int32(max(edge-g.first+period/2, 0)/period))
	}
	return a
}

// diary is one walker's waiting that has not been judged yet. A nil diary does nothing.
type diary struct {
	*account
	weight       float64
	passed       int // how many edges
	window, rest []loss
}

type loss struct {
	epoch, part int32
	amount      float32
}

func (a *account) newDiary(weight float64) *diary {
	if a == nil {
		return nil
	}
	return &diary{account: a, weight: weight}
}

// note takes in an instant.
func (d *diary) note(w *walker, instant int32) {
	if d == nil || w.counts[working] == len(w.sizes) {
		return
	}
	for d.passed < len(d.edges) && d.edges[d.passed] <= instant {
		d.passed++
	}
	part := (d.passed + len(d.edges) - 1) % len(d.edges)
	d.locked[part] += d.weight * float64(w.workers[forLock]) / w.size
	if w.counts[working] > 0 {
		amount := 1 - float64(w.workers[working]+w.workers[forLock])/w.size
		d.lost[part] += d.weight * amount
		d.window = addLoss(d.window, loss{w.epochFrom, int32(part), float32(amount)})
	}
}

func addLoss(list []loss, l loss) []loss {
	if last := len(list) - 1; last >= 0 && list[last].epoch == l.epoch && list[last].part == l.part {
		list[last].amount += l.amount
		return list
	}
	return append(list, l)
}

func (d *diary) divide(amount float64, among []loss) {
	var sum float64
	for _, l := range among {
		sum += float64(l.amount)
	}
	for i := 0; i < len(among) && sum > 0; i++ {
		d.found[among[i].part] += d.weight * amount * float64(among[i].amount) / sum
	}
}

// place takes the judgement of the next epochs of the window. Those before them join the rest.
func (d *diary) place(j judgement) {
	if d == nil {
		return
	}
	d.passOver(j.from)
	end := 0
	for end < len(d.window) && d.window[end].epoch < j.to {
		end++
	}
	d.divide(j.imbalance, d.window[:end])
	d.window = d.window[end:]
}

// passOver adds the window's epochs before an instant to the rest.
func (d *diary) passOver(end int32) {
	for ; d != nil && len(d.window) > 0 && d.window[0].epoch < end; d.window = d.window[1:] {
		d.rest = addLoss(d.rest, loss{0, d.window[0].part, d.window[0].amount})
	}
}

// placeWindow takes all that was found in a window of unresolved steps.
func (d *diary) placeWindow(amount float64) {
	if d != nil && amount > 0 {
		d.divide(amount, d.window)
		d.window = d.window[:0]
	}
}

// placeRest takes what the epochs that proved nothing alone do together.
func (d *diary) placeRest(amount float64) {
	if d != nil {
		d.divide(amount, d.rest)
	}
}

// divideWaste makes the verdict's waste in each range, which adds up to the whole.
func (v *verdict) divideWaste(t *tracer) {
	if v.calendar == nil {
		return
	}
	v.stepWaste = make([]float64, len(v.calendar.edges))
	within, between := v.within.waste, v.between.waste
	for _, s := range v.unresolved {
		within, between = within+s.waste-s.between, between+s.between
	}
	locks := t.newAccount()
	for i, l := range []*level{t.threads, t.ranks} {
		sum := t.newAccount()
		for _, a := range l.accounts {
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
