package simulate

import (
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// recorded is a rank's profile, and the calls that are read back from it.
type recorded struct {
	*cct.Profile
	waits.Thread
}

func record(t *testing.T, s Setup) (ranks []recorded) {
	t.Helper()
	for _, source := range s.Run().Sources(Events) {
		p, err := source.Load()
		require.NoError(t, err)
		require.NoError(t, p.Validate(), s)
		calls, whole := waits.Decode(p.Threads[0].Journals[0])
		require.True(t, whole, s)
		ranks = append(ranks, recorded{p, calls})
	}
	return ranks
}

// eachRecording visits runs of all models with several ranks, on hosts whose clocks agree.
func eachRecording(t *testing.T, visit func(s Setup, ranks []recorded)) {
	for _, model := range allModels() {
		for _, s := range []Setup{{Workers: 4, Crowding: 0.4}, {Workers: 24}} {
			s.Model, s.Seed, s.Steps, s.StepSamples, s.Noise, s.Hosts = model, 1, 20, 2.3, 0.02, 2
			if s.ranks() > 1 {
				visit(s, record(t, s))
			}
		}
	}
}

// end is one rank's part in an operation.
type end struct {
	waits.Operation
	rank        int
	entry, exit cct.Time
}

// endsOf pairs the starts and finishes of a rank's operations.
func endsOf(t *testing.T, s Setup, r recorded) (ends []end) {
	open := map[uint64]cct.Time{}
	for _, c := range r.Windows[0].Calls {
		for _, o := range c.Operations {
			if o.Started {
				require.NotContains(t, open, o.Request, s)
				open[o.Request] = c.Entry
			}
			if o.Finished {
				require.Contains(t, open, o.Request, s)
				ends = append(ends, end{o, r.Rank, open[o.Request], c.Exit})
				delete(open, o.Request)
			}
		}
	}
	require.Empty(t, open, s)
	return ends
}

func (e end) needs(other end) bool {
	switch e.Kind {
	case waits.Send:
		return e.Bytes == rendezvousBytes
	case waits.OneToAll:
		return other.rank == e.Peer
	case waits.AllToOne:
		return e.rank == e.Peer
	default:
		return true
	}
}

func TestCallsMatchUpAndNoneEndsBeforeWhatItNeeds(t *testing.T) {
	type name struct {
		communicator, number uint64
		from, to, tag        int
	}
	eachRecording(t, func(s Setup, ranks []recorded) {
		operations := map[name][]end{}
		for _, r := range ranks {
			for _, e := range endsOf(t, s, r) {
				n := name{e.Communicator, e.Number, -1, -1, e.Tag}
				switch e.Kind {
				case waits.Probe:
					continue // its receive follows
				case waits.Send:
					n.from, n.to, e.Members = r.Rank, e.Peer, 2
				case waits.Receive:
					n.from, n.to, e.Members = e.Peer, r.Rank, 2
				default:
				}
				operations[n] = append(operations[n], e)
			}
		}
		for n, ends := range operations {
			require.Len(t, ends, ends[0].Members, "%v: %+v", s, n)
			if n.number > 0 {
				n.number--
				require.NotEmpty(t, operations[n], "%v: a number is skipped after %+v", s, n)
			}
			for _, a := range ends {
				early := slices.ContainsFunc(ends, func(b end) bool { return a.needs(b) && a.exit < b.entry })
				require.False(t, early, "%v: %+v", s, a)
			}
		}
	})
}

func stackOf(p *cct.Profile, id cct.ContextID) (stack string) {
	for ; id != 0; id = p.Nodes[id].Parent {
		stack = p.Frames[p.Nodes[id].Address.Value].Name + ";" + stack
	}
	return strings.ReplaceAll(stack, "PMPI_", "MPI_")
}

func TestSamplesAreInMPIExactlyDuringCallsAndBelowTheirSites(t *testing.T) {
	eachRecording(t, func(s Setup, ranks []recorded) {
		for _, r := range ranks {
			calls, trace := r.Windows[0].Calls, r.Threads[0].Trace
			require.True(t, calls[0].Function.Initialises() && calls[len(calls)-1].Function.Finalises(), s)
			require.Equal(t, r.Threads[0].End, calls[len(calls)-1].Exit, s)
			callers := map[uint64]string{}
			for _, site := range r.Sites {
				callers[site.Number] = stackOf(r.Profile, r.Nodes[site.Context].Parent)
			}
			for _, span := range trace[:len(trace)-1] { // the last one does not end at a sample
				if span.NoCore { // nor does this
					continue
				}
				c := calls[sort.Search(len(calls), func(i int) bool { return calls[i].Exit >= span.End })]
				if stack := stackOf(r.Profile, span.Context); c.Entry < span.End {
					require.True(t, strings.HasPrefix(stack, callers[c.Site]+c.Function.String()+";"),
						"%v: %s in %v", s, stack, c.Function)
				} else {
					require.NotContains(t, stack, "MPI_", s)
				}
			}
		}
	})
}

func TestTimeWithoutACoreAgreesInCallsSamplesAndTheThread(t *testing.T) {
	s := Setup{Model: Named("ring-random"), Workers: 4, Seed: 1, Steps: 300, StepSamples: 3, Hosts: 2}
	alone := record(t, s)
	s.Crowding = 0.5
	// own returns the time between calls, less that without a core, and all time without a core.
	own := func(r recorded) (work, noCore time.Duration) {
		calls := r.Windows[0].Calls
		for i, c := range calls {
			require.LessOrEqual(t, c.NoCore, c.Exit.Sub(c.Entry))
			noCore += c.NoCoreBefore + c.NoCore
			if i > 0 {
				work += c.Entry.Sub(calls[i-1].Exit) - c.NoCoreBefore
			}
		}
		return work, noCore
	}
	for i, r := range record(t, s) {
		work, noCore := own(r)
		wantWork, none := own(alone[i])
		assert.Equal(t, wantWork, work)
		assert.Zero(t, none)
		thread := r.Threads[0]
		life := thread.End.Sub(thread.Start)
		assert.Equal(t, thread.Queued, noCore)
		assert.InEpsilon(t, life/2, noCore, 0.05)
		var wall, cpu, asleep int64
		for j, node := range thread.Nodes {
			costs := thread.Costs[j*len(r.Metrics):]
			wall, cpu = wall+costs[cct.Wall], cpu+costs[cct.CPU]
			if strings.Contains(stackOf(r.Profile, node), "nanosleep") {
				asleep += costs[cct.Wall]
			}
		}
		assert.Equal(t, life, time.Duration(wall))
		assert.Equal(t, noCore, time.Duration(wall-cpu-asleep))
	}
}

func TestCircumstancesLeaveTheTruth(t *testing.T) {
	s := Trial(Named("grid-random"), 16, LongSteps, 1)
	s.Steps = 600
	want, hard := s.Run().Truth, s.Under(Windowed|Crowded|Lossy)
	hard.Skew, hard.Drift = time.Second, 1e-4
	run := hard.Run()
	assert.InEpsilon(t, want.ElapsedSeconds, run.Truth.NoCoreSeconds, 0.1)
	want.NoCoreSeconds = run.Truth.NoCoreSeconds
	assert.Equal(t, want, run.Truth)
	assert.Len(t, run.Profiles, 15)
}

func TestClocksDriftApartByHost(t *testing.T) {
	s := Setup{Model: Named("even"), Workers: 4, Seed: 3, Steps: 100, StepSamples: 10}.Under(Drifting)
	ranks := record(t, s)
	// All ranks leave a barrier at the same true time.
	exit := func(rank, call int) cct.Time { return ranks[rank].Windows[0].Calls[call].Exit }
	assert.Equal(t, exit(0, 100), exit(1, 100))
	first, last := exit(2, 1).Sub(exit(0, 1)), exit(2, 100).Sub(exit(0, 100))
	assert.Greater(t, first.Abs(), 100*time.Millisecond)
	drift := (last - first).Abs().Seconds() / exit(0, 100).Sub(exit(0, 1)).Seconds()
	assert.Greater(t, drift, 1e-6)
	assert.Less(t, drift, 2*s.Drift)
}

func TestWindowsHoldAllCallsThatAreEnteredInThem(t *testing.T) {
	s := Setup{Model: Named("ring-random"), Workers: 4, Seed: 1, Steps: 200, StepSamples: 1, Hosts: 2,
		Skew: time.Second, Drift: 1e-4}
	all := record(t, s)
	s.Windows = Windows{Initial: 250, Allowance: 22, Period: 100 * time.Millisecond}
	for rank, r := range record(t, s) {
		assert.Equal(t, all[rank].Totals, r.Totals)
		require.Greater(t, len(r.Windows), 5)
		for i, w := range r.Windows {
			want := slices.DeleteFunc(slices.Clone(all[rank].Windows[0].Calls),
				func(c waits.Call) bool { return c.Entry < w.From || w.To != 0 && c.Entry >= w.To })
			require.GreaterOrEqual(t, len(w.Calls), len(want)) // calls that take no time may be entered at To
			assert.Equal(t, want, w.Calls[:len(want)])
			assert.Zero(t, w.From%cct.Time(s.Windows.Period))
			assert.Equal(t, i == 0, w.From == 0)
			if i == 0 {
				assert.GreaterOrEqual(t, len(w.Calls), s.Windows.Initial)
			} else if w.To != 0 {
				assert.Len(t, w.Calls, s.Windows.Allowance)
			}
		}
	}
}

func TestOnlyEventsCarryJournalsThroughTheMerge(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	run := Trial(Named("hybrid-ring"), 16, LongSteps, 1).Run()
	journalsOf := func(evidence Evidence) *cct.Journals {
		data, err := run.Merge(ruleSet, evidence)
		require.NoError(t, err)
		defer data.Close()
		journals, err := data.Journals(1)
		require.NoError(t, err)
		return journals
	}
	journals := journalsOf(Events)
	require.Equal(t, 1+8, len(journals.List), "the leader's calls of MPI, and those of each thread")
	assert.Equal(t, []any{cct.MPIStream, 0}, []any{journals.List[0].Stream, journals.List[0].Thread})
	var callers []string
	for _, site := range journals.Sites {
		if site.Path[len(site.Path)-1].Kind == cct.Statement {
			callers = append(callers, site.Path[len(site.Path)-2].Name)
		}
	}
	assert.Equal(t, []string{"main", "exchange", "exchange", "exchange", "main"}, callers)
	assert.Nil(t, journalsOf(Traces))
}

func TestEveryCallFindsItsPartnersInOneGraph(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	for _, model := range allModels() {
		s := Setup{Model: model, Workers: 16, Seed: 1, Steps: 20, StepSamples: 2.3, Noise: 0.02}
		data, err := s.Run().Merge(ruleSet, Events)
		require.NoError(t, err)
		var graphs int
		require.NoError(t, waits.Graphs(data, waits.Options{}, func(g *cct.Graph) error {
			graphs++
			assert.Len(t, g.Lanes, s.ranks(), s)
			assert.False(t, slices.ContainsFunc(g.Events, func(e cct.Event) bool { return e.Unmatched }), s)
			return nil
		}))
		assert.Equal(t, min(s.ranks()-1, 1), graphs, s)
		require.NoError(t, waits.Graphs(data, waits.Options{Threads: ruleSet}, func(g *cct.Graph) error {
			graphs = -1
			assert.GreaterOrEqual(t, len(g.Lanes), s.Workers, s)
			assert.False(t, slices.ContainsFunc(g.Events, func(e cct.Event) bool { return e.Unmatched }), s)
			return g.Validate()
		}), s)
		assert.Equal(t, s.ranks() < s.Workers, graphs == -1, s)
		require.NoError(t, data.Close())
	}
}
