package waits

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
)

func TestAReceiveWaitsForItsSend(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	a.call("Recv", 1*ms, 5*ms+7*us, a.message(Receive, 1, 8))
	b.call("Send", 5*ms, 5*ms+2*us, b.message(Send, 0, 8)).NoCoreBefore = 2 * ms
	a.end = 6 * ms
	g := j.graph(t)
	assert.False(t, g.OpenStart || g.OpenEnd)
	assert.Equal(t, []cct.Lane{{Start: jobStart, End: 2}, {Worker: 1, Rank: 1, Start: jobStart, First: 2, End: 4}},
		g.Lanes)
	receive, send := eventOf(g, 0, 0), eventOf(g, 1, 0)
	assert.Equal(t, []string{"1.0"}, needsOf(g, receive))
	assert.Empty(t, needsOf(g, send))
	assert.Equal(t, []time.Duration{1 * ms, 7 * us, 3 * ms, 2 * us},
		[]time.Duration{receive.Work, receive.Cost, send.Work, send.Cost})
	end := jobStart.Add(6 * ms)
	assert.Equal(t, cct.Event{Entry: end, Exit: end, Work: ms - 7*us, State: cct.Communicating}, eventOf(g, 0, 1))
	assert.Zero(t, countUnmatched(g))
}

func TestASendWaitsForItsReceiveIfItMustOrIsSeenTo(t *testing.T) {
	for name, c := range map[string]struct {
		kind            Kind
		exit, noCore    time.Duration
		wantsTheReceive bool
	}{
		"eager":                {Send, 1*ms + us, 0, false},
		"rendezvous":           {Send, 5*ms + us, 0, true},
		"eager without a core": {Send, 5*ms + us, 4 * ms, false},
		"synchronous":          {SynchronousSend, 5*ms + us, 4 * ms, true},
		"buffered and slow":    {BufferedSend, 5*ms + us, 0, false},
	} {
		j := newJob(2)
		a, b := j.ranks[0], j.ranks[1]
		a.call("Send", 1*ms, c.exit, a.message(c.kind, 1, 8)).NoCore = c.noCore
		b.call("Recv", 5*ms, 5*ms+2*us, b.message(Receive, 0, 8))
		g := j.graph(t)
		assert.Equal(t, c.wantsTheReceive, len(needsOf(g, eventOf(g, 0, 0))) > 0, name)
	}
}

// No single one of these sends shows that it waited, since none had a core.
func TestSendsThatNeverLeaveBeforeTheirReceivesNeedThem(t *testing.T) {
	for _, overtaking := range []bool{false, true} {
		j := newJob(2)
		a, b := j.ranks[0], j.ranks[1]
		for step := range 40 {
			at, lasts := time.Duration(step)*10*ms, 5*ms
			if overtaking && step%2 == 1 {
				lasts = us
			}
			a.call("Send", at, at+lasts, a.message(Send, 1, 1<<20)).NoCore = lasts
			b.call("Recv", at+4*ms, at+5*ms, b.message(Receive, 0, 1<<20))
		}
		g := j.graph(t)
		assert.Equal(t, !overtaking, len(needsOf(g, eventOf(g, 0, 0))) > 0)
	}
}

func TestALargeMessageWaitsForTheOtherEndToMakeProgress(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	start, finish := a.split(a.message(Send, 1, 1<<20))
	a.call("Isend", 1*ms, 1*ms+us, start)
	a.call("Wait", 9*ms, 10*ms, finish)
	b.call("Recv", 2*ms, 10*ms, b.message(Receive, 0, 1<<20))
	g := j.graph(t)
	assert.Equal(t, []string{"0.0", "0.1"}, needsOf(g, eventOf(g, 1, 0)))
	assert.Equal(t, 1*ms, eventOf(g, 1, 0).Cost)
}

func TestAProbeAndItsReceiveBothNeedTheSend(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	a.call("Probe", 1*ms, 3*ms+us, a.message(Probe, 1, 8))
	a.call("Recv", 4*ms, 4*ms+us, a.message(Receive, 1, 8))
	b.call("Send", 3*ms, 3*ms+us, b.message(Send, 0, 8))
	g := j.graph(t)
	assert.Equal(t, []string{"1.0"}, needsOf(g, eventOf(g, 0, 0)))
	assert.Equal(t, []string{"1.0"}, needsOf(g, eventOf(g, 0, 1)))
	assert.Zero(t, countUnmatched(g))
}

func TestOneThreadMayFinishWhatAnotherStarted(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	start, finish := a.split(a.message(Send, 1, 8))
	a.callIn(1, "Isend", 2*ms, 2*ms+us, start)
	a.callIn(0, "Wait", 3*ms, 3*ms+us, finish)
	b.call("Recv", 1*ms, 2*ms+2*us, b.message(Receive, 0, 8))
	g := j.graph(t)
	assert.Equal(t, []string{"1.0"}, needsOf(g, eventOf(g, 2, 0)))
	assert.Zero(t, countUnmatched(g))
}

func TestCollectivesNeedWhatTheirKindSays(t *testing.T) {
	all, entries := []string{"0.0", "1.0", "2.0"}, []time.Duration{1 * ms, 2 * ms, 3 * ms}
	for name, c := range map[string]struct {
		kind  Kind
		root  int
		exits []time.Duration
		want  [][]string
	}{
		"barrier":          {AllToAll, -1, []time.Duration{3 * ms, 3 * ms, 3 * ms}, [][]string{all, all, all}},
		"broadcast":        {OneToAll, 1, []time.Duration{2 * ms, 2 * ms, 3 * ms}, [][]string{{"1.0"}, nil, {"1.0"}}},
		"reduction":        {AllToOne, 1, []time.Duration{1 * ms, 3 * ms, 3 * ms}, [][]string{nil, all, nil}},
		"reduction's tree": {AllToOne, 2, []time.Duration{2 * ms, 2 * ms, 3 * ms}, [][]string{all[:2], nil, all}},
		"fence":            {Collective, -1, []time.Duration{3 * ms, 3 * ms, 3 * ms}, [][]string{all, all, nil}},
	} {
		j := newJob(3)
		for i, r := range j.ranks {
			r.call("Barrier", entries[i], c.exits[i]+us, r.collective(c.kind, 3, c.root))
		}
		g := j.graph(t)
		for i := range j.ranks {
			assert.Equal(t, c.want[i], needsOf(g, eventOf(g, i, 0)), "%s, rank %d", name, i)
			assert.Equal(t, us, eventOf(g, i, 0).Cost, "%s, rank %d", name, i)
		}
		require.NotEmpty(t, g.Joins, name)
		assert.True(t, g.Joins[0].Meeting, name)
		assert.Len(t, g.Points(g.Joins[0].Needs), 3, name)
	}
}

func TestANonBlockingCollectiveMayWaitForTheOthersToFinishIt(t *testing.T) {
	j := newJob(2)
	for i, r := range j.ranks {
		start, finish := r.split(r.collective(AllToAll, 2, -1))
		r.call("Iallreduce", 1*ms, 1*ms+us, start)
		r.call("Wait", time.Duration(2+3*i)*ms, 5*ms+us, finish)
	}
	g := j.graph(t)
	assert.Contains(t, needsOf(g, eventOf(g, 0, 1)), "1.1")
	assert.Equal(t, us, eventOf(g, 0, 1).Cost)
	assert.Equal(t, []string{"0.0", "1.0"}, needsOf(g, eventOf(g, 1, 1)))
}

func TestOneSidedCallsWaitForAReleaseOrForTheTarget(t *testing.T) {
	on := func(kind Kind, target int) Operation {
		return Operation{Kind: kind, Started: true, Finished: true, Communicator: 5, Peer: target}
	}
	j := newJob(3)
	a, b, target := j.ranks[0], j.ranks[1], j.ranks[2]
	a.call("Win_lock", 1*ms, 1*ms+us, on(Acquire, 2))
	a.call("Win_unlock", 4*ms, 4*ms+us, on(Release, 2))
	b.call("Win_lock", 2*ms, 4*ms+2*us, on(Acquire, 2))
	b.call("Win_flush", 5*ms, 8*ms+3*us, on(Access, 2))
	target.call("Iprobe", 8*ms, 8*ms+4*us)
	g := j.graph(t)
	assert.Empty(t, needsOf(g, eventOf(g, 0, 0)))
	assert.Equal(t, []string{"0.1"}, needsOf(g, eventOf(g, 1, 0)))
	assert.Equal(t, []string{"2.0"}, needsOf(g, eventOf(g, 1, 1)))
	assert.Zero(t, countUnmatched(g))
}

func TestReadingAndWritingAreWork(t *testing.T) {
	j := newJob(2)
	for i, r := range j.ranks {
		r.call("File_write", 1*ms, time.Duration(2+3*i)*ms, Operation{Kind: FileAccess, Started: true, Finished: true})
		r.call("File_write_all", time.Duration(2+3*i)*ms, 9*ms, r.collective(CollectiveFile, 2, -1))
	}
	g := j.graph(t)
	for i, work := range []time.Duration{2 * ms, 5 * ms} {
		write := eventOf(g, i, 0)
		assert.Equal(t, work, write.Work)
		assert.Equal(t, jobStart.Add(5*ms), write.Exit)
		assert.Zero(t, write.Cost)
		assert.Equal(t, 4*ms, eventOf(g, i, 1).Work)
	}
}

func TestInitWaitsForTheLastRank(t *testing.T) {
	j := newJob(2)
	for i, r := range j.ranks {
		r.call("Init", time.Duration(1+500*i)*ms, 700*ms, r.collective(Collective, 2, -1))
	}
	g := j.graph(t)
	for i := range j.ranks {
		assert.Equal(t, cct.Starting, eventOf(g, i, 0).State)
		assert.Equal(t, 199*ms, eventOf(g, i, 0).Cost)
	}
}

func TestTheSchedulersDelaysAreNoCost(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	for step, delays := range [][2]time.Duration{{0, 0}, {4 * ms, 0}, {0, 3 * ms}, {0, 0}} {
		at := time.Duration(step) * 10 * ms
		a.call("Recv", at, at+ms+5*us+delays[0]+delays[1], a.message(Receive, 1, 8)).NoCore = delays[0] * 9 / 8
		b.call("Send", at+ms, at+ms+2*us+delays[1], b.message(Send, 0, 8)).NoCore = delays[1]
	}
	g := j.graph(t)
	for step := range 4 {
		assert.Equal(t, 5*us, eventOf(g, 0, step).Cost)
		assert.Equal(t, 2*us, eventOf(g, 1, step).Cost)
	}
}

func TestWhatCannotHaveBeenIsUnmatched(t *testing.T) {
	j := newJob(2)
	for i, r := range j.ranks { // a cycle, within the rounding of times
		r.call("Recv", 1*ms, 2*ms+time.Duration(i), r.message(Receive, 1-i, 8))
		r.call("Send", 2*ms+us, 2*ms+2*us, r.message(BufferedSend, 1-i, 8))
	}
	a, b := j.ranks[0], j.ranks[1]
	a.call("Recv", 3*ms, 4*ms, a.message(Receive, 1, 8))
	b.call("Send", 9*ms, 9*ms+us, b.message(BufferedSend, 0, 8))
	b.call("Wait", 10*ms, 11*ms, Operation{Finished: true, Request: 9})
	g := j.graph(t)
	for _, e := range []cct.Event{eventOf(g, 0, 0), eventOf(g, 0, 2), eventOf(g, 1, 3)} {
		assert.True(t, e.Unmatched)
		assert.Empty(t, needsOf(g, e))
		assert.Equal(t, 1*ms, e.Cost)
	}
	assert.Equal(t, 3, countUnmatched(g))
}

func TestAHaloExchangeCostsItsLatency(t *testing.T) {
	g := model{ranks: 5, steps: 30, work: steadyWork, halo: true, reduceEvery: 10}.job().graph(t)
	sites := map[int32]bool{}
	for _, e := range g.Events {
		sites[e.Site] = true
		assert.LessOrEqual(t, e.Cost, latency)
	}
	assert.Len(t, sites, 6)
	assert.Zero(t, countUnmatched(g))
}

// The partner always lacks a core for some of the time, and in three calls of four that holds the receiver up.
func TestOnACrowdedMachineTheQuickerCallsGiveTheCost(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	for step := range 100 {
		at, delay := time.Duration(step)*10*ms, time.Duration(step%4)*ms
		a.call("Barrier", at+ms, at+ms+5*us+delay, a.collective(AllToAll, 2, -1)).NoCore = delay / (2 * ms) * ms
		b.call("Barrier", at, at+8*ms, b.collective(AllToAll, 2, -1)).NoCore = 7 * ms
	}
	for _, e := range j.graph(t).Events {
		if e.Site != 0 {
			require.Equal(t, 5*us, e.Cost)
		}
	}
}

func TestPollsThatFindNothingArePartOfTheWaitThatFollows(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	a.call("Iprobe", 1*ms, 4*ms)
	a.call("Iprobe", 5*ms, 6*ms+us, a.message(Probe, 1, 8))
	b.call("Send", 6*ms, 6*ms+us, b.message(BufferedSend, 0, 8))
	g := j.graph(t)
	assert.Equal(t, []time.Duration{0, us}, []time.Duration{eventOf(g, 0, 0).Cost, eventOf(g, 0, 1).Cost})
	assert.Empty(t, needsOf(g, eventOf(g, 0, 0)))
	assert.InDelta(t, 0.004, j.summary(t, nil).Pairs[0].LateSender, 1e-9)
	assert.Equal(t, ms, g.Polling)
}

func TestPollsThatNothingEndsAreWork(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	a.call("Iprobe", 1*ms, 4*ms).NoCore = ms
	a.call("Barrier", 5*ms, 9*ms, a.collective(AllToAll, 2, -1))
	b.call("Barrier", 8*ms, 9*ms, b.collective(AllToAll, 2, -1))
	g := j.graph(t)
	assert.Zero(t, eventOf(g, 0, 0).Cost)
	assert.Equal(t, 3*ms, eventOf(g, 0, 1).Work)
	assert.Equal(t, ms, g.NoCore)
}

// The receive was posted long before, and its rank next calls MPI at a time when the sender may have had no core.
func TestAWaitThatCannotBeShownIsNoCostEither(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	start, finish := b.split(b.message(Receive, 0, 1<<20))
	b.call("Irecv", 0, us, start)
	b.call("Wait", 13*ms, 13*ms+50*us, finish)
	a.call("Send", 1*ms, 21*ms, a.message(Send, 1, 1<<20)).NoCore = 16 * ms
	send := eventOf(j.graph(t), 0, 0)
	assert.Zero(t, send.Needs.End-send.Needs.First)
	assert.Zero(t, send.Cost)
}

func TestASendMayWaitForACallBeforeItsReceive(t *testing.T) {
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	a.call("Send", 1*ms, 5*ms+2*us, a.message(Send, 1, 1000))
	b.call("Comm_free", 5*ms, 5*ms+3*us)
	b.call("Recv", 9*ms, 9*ms+us, b.message(Receive, 0, 1000))
	g := j.graph(t)
	assert.Equal(t, []string{"1.0"}, needsOf(g, eventOf(g, 0, 0)))
	assert.Equal(t, 2*us, eventOf(g, 0, 0).Cost)
}
