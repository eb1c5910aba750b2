package simulate

import (
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// epoch is the reading of a correct clock when the job is launched.
const epoch = cct.Time(1_700_000_000 * time.Second)

// thread passes through true time, counted from the launch, and keeps the record
// that the agent would. Its trace says what each tick saw. Its time asleep is
// exact, as the kernel's clocks are; its CPU time goes to the next sample's stack,
// except that the samples that follow a sleep share theirs evenly.
type thread struct {
	rank     int
	slowness float64 // multiplies the time of all its work
	now      time.Duration

	recording  bool
	zero       cct.Time        // its host's clock at the launch
	tick       time.Duration   // the next one, after now
	unsampled  time.Duration   // CPU time since the last sample
	running    cct.ContextID   // where that sample was taken
	slept      bool            // since the last sample
	afterSleep []cct.ContextID // the samples that followed one,
	pooled     time.Duration   // and their CPU time
	record     cct.Thread
}

// begin starts the thread's life at an instant, forgetting any earlier one.
func (t *thread) begin(at time.Duration) {
	t.now, t.unsampled, t.slept, t.afterSleep, t.pooled = at, 0, false, nil, 0
	t.tick %= Period
	if t.tick <= at {
		t.tick += ((at-t.tick)/Period + 1) * Period
	}
	t.record = cct.Thread{Main: t.record.Main, Team: t.record.Team, CPUs: t.record.CPUs, Start: t.zero.Add(at)}
}

// spend stays in a place for some time.
func (t *thread) spend(d time.Duration, p place) { t.stay(t.now+d, p) }

// stay stays in a place until an instant, unless that is past.
func (t *thread) stay(until time.Duration, p place) {
	from := t.now
	t.now = max(until, from)
	if t.now == from || !t.recording {
		return
	}
	var ticks time.Duration
	if until >= t.tick {
		ticks = (until-t.tick)/Period + 1
		t.tick += ticks * Period
		t.extend(t.tick-Period, p.node)
	}
	switch last := t.tick - Period; {
	case p.blocked:
		t.charge(p.node, until-from, 0, int64(ticks))
		t.slept = true
	case ticks == 0:
		t.unsampled += until - from
	default:
		cpu := t.unsampled + last - from
		if t.slept {
			t.afterSleep, t.pooled, t.slept = append(t.afterSleep, p.node), t.pooled+cpu-(ticks-1)*Period, false
			cpu = (ticks - 1) * Period
		}
		t.charge(p.node, cpu, cpu, int64(ticks))
		t.unsampled, t.running = until-last, p.node
	}
}

func (t *thread) extend(to time.Duration, node cct.ContextID) {
	if last := len(t.record.Trace) - 1; last >= 0 && t.record.Trace[last].Context == node {
		t.record.Trace[last].End = t.zero.Add(to)
		return
	}
	t.record.Trace = append(t.record.Trace, cct.Span{End: t.zero.Add(to), Context: node})
}

func (t *thread) charge(node cct.ContextID, wall, cpu time.Duration, samples int64) {
	const width = cct.Samples + 1
	r := &t.record
	i := slices.Index(r.Nodes, node)
	if i < 0 {
		i, r.Nodes, r.Costs = len(r.Nodes), append(r.Nodes, node), append(r.Costs, make([]int64, width)...)
	}
	costs := r.Costs[i*width:]
	costs[cct.Wall] += int64(wall)
	costs[cct.CPU] += int64(cpu)
	costs[cct.Samples] += samples
}

// finish returns the record. The last sample stands for the time since.
func (t *thread) finish() cct.Thread {
	for i, node := range t.afterSleep {
		share := t.pooled / time.Duration(len(t.afterSleep)-i)
		t.pooled -= share
		t.charge(node, share, share, 0)
	}
	if t.unsampled > 0 {
		t.charge(t.running, t.unsampled, t.unsampled, 0)
	}
	t.record.End = t.zero.Add(t.now)
	node := t.running
	if last := len(t.record.Trace) - 1; last >= 0 {
		node = t.record.Trace[last].Context
	}
	t.extend(t.now, node)
	return t.record
}
