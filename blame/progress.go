package blame

// What the passes cost for each entry of a row or each sample of a trace, relative to each other.
const (
	surveyCost = 4
	rereadCost = 2
	walkCost   = 1.5
	legsCost   = 1
)

// progress turns work into a share that never falls, although the plan changes on the way.
type progress struct {
	report     func(done float64)
	done, left float64
	entries    float64 // in a typical row
}

// expect adds work to the plan, or takes it off.
func (p *progress) expect(work float64) { p.left += work }

func (p *progress) advance(work float64) {
	if work > 0 && p.report != nil {
		p.done = min(p.done+(1-p.done)*work/max(p.left, work), 1)
		p.report(p.done)
	}
	p.left -= work
}

func (p *progress) finish() {
	if p.report != nil {
		p.report(1)
	}
}

// rowWork is that of one pass over the rows, at a cost of 1.
func (a *analysis) rowWork() float64 { return float64(len(a.workers)) * a.progress.entries }

// traceWork is that of one sweep, at a cost of 1.
func (a *analysis) traceWork() float64 { return float64(len(a.workers)) * a.elapsed / a.period }

// plan expects the passes that most verdicts take. It is an even bet whether traces are read twice.
func (a *analysis) plan(report func(float64)) error {
	a.progress = &progress{report: report}
	if report == nil {
		return nil
	}
	row, err := a.data.Row(a.index[len(a.index)/2])
	a.progress.entries = float64(len(row.Keys) + 1)
	a.progress.expect((surveyCost + 2*rereadCost) * a.rowWork())
	if a.run.Traced {
		a.progress.expect((walkCost + legsCost/2.0) * a.traceWork())
	}
	return err
}
