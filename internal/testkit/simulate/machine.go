package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

const (
	// unitsPerStep is the work of a step in which nobody is late.
	unitsPerStep = 4
	// stepJitter lengthens each step by up to this share, for all workers alike, so
	// that steps never keep time with the ticks.
	stepJitter = 0.08
	// tickJitter is how far apart the cores of one host take the same tick.
	tickJitter = 4 * time.Microsecond
	// stagger is how far apart ranks are launched, and end.
	stagger = 20 * time.Millisecond
	// initTime and finalizeTime are spent in MPI once the last rank has entered.
	initTime, finalizeTime = 80 * time.Millisecond, 10 * time.Millisecond
	// latency passes between the last arrival at a synchronisation and the release.
	latency = 5 * time.Microsecond
)

// balance says among whom work is spread evenly. Locks exclude only in a run as written.
type balance int

const (
	asWritten balance = iota
	evenInRanks
	evenEverywhere
)

// variant says how a setup is run, and what is kept of that.
type variant struct {
	balance balance
	change  Change
	crowded bool // as the setup says; otherwise each thread has a core
	// sampled keeps the threads' samples, and recorded their calls.
	sampled, recorded bool
}

// machine runs a model. The model advances all workers phase by phase, each on a
// time line of its own, so that no queue of events is needed.
type machine struct {
	Setup
	*stacks
	variant
	random *rand.Rand // is drawn from in the same order in any variant

	all     []*thread   // the workers, by rank and then thread
	teams   [][]*thread // of each rank
	leaders []*thread   // the first of each team
	parent  *thread     // the thread that starts and joins POSIX threads, or nil
	hosts   int
	culprit int   // a worker for the model to single out
	lost    []int // ranks that leave no record

	step    int
	unit    float64 // nanoseconds, in this step
	body    string  // the stack below which workers compute
	amounts []time.Duration

	latency       time.Duration // between ranks
	sites         sites
	world         uint64 // the name of that communicator
	communicators map[uint64]*communicator
	channels      map[route]*channel
	patterns      map[string]*pattern
	operations    []waits.Operation // of the call that is being made
}

func execute(s Setup, v variant) *machine {
	m := &machine{Setup: s, stacks: newStacks(), variant: v, body: "main",
		random:        rand.New(rand.NewPCG(s.Seed, ^s.Model.salt())),
		sites:         sites{stacks: newStacks(), known: map[[2]string]*site{}},
		communicators: map[uint64]*communicator{}, channels: map[route]*channel{}, patterns: map[string]*pattern{}}
	if !v.change.IdealNetwork {
		m.latency = latency
	}
	m.culprit = m.random.IntN(s.Workers)
	m.build()
	m.disturb()
	m.launch()
	m.pace()
	if s.Model.prepare != nil {
		s.Model.prepare(m)
	}
	m.spawn()
	for m.step = range s.Steps {
		m.pace()
		s.Model.step(m)
	}
	m.exit()
	return m
}

func (m *machine) pace() {
	m.unit = m.StepSamples * float64(Period) / unitsPerStep * (1 + stepJitter*m.random.Float64())
}

func (m *machine) upTo(d time.Duration) time.Duration {
	return time.Duration(m.random.Float64() * float64(d))
}

func (m *machine) host(rank int) int { return rank * m.hosts / len(m.teams) }

// build pins each worker to a core of its own.
func (m *machine) build() {
	size := m.Model.layout.team(m.Workers)
	m.teams = make([][]*thread, m.Workers/size)
	m.hosts = min(max(m.Hosts, 1), len(m.teams))
	var zero cct.Time
	var tick time.Duration
	var core int
	for rank := range m.teams {
		if rank == 0 || m.host(rank) != m.host(rank-1) {
			zero, tick, core = epoch.Add(m.upTo(2*m.Skew)-m.Skew), m.upTo(Period), 0
		}
		for i := range size {
			m.teams[rank] = append(m.teams[rank], &thread{rank: rank, number: i, slowness: 1, recording: m.sampled,
				clock: clock{zero: zero}, tick: tick + m.upTo(tickJitter),
				record: cct.Thread{Main: i == 0, Team: size > 1 && m.Model.layout != posixThreads,
					CPUs: strconv.Itoa(core)}})
			core++
		}
		m.all, m.leaders = append(m.all, m.teams[rank]...), append(m.leaders, m.teams[rank][0])
	}
	if m.Model.layout == posixThreads {
		m.parent = new(*m.all[0])
		m.all[0].record.Main, m.parent.number = false, size
	}
	if m.recorded {
		for _, t := range m.leaders {
			t.recorder = newRecorder(m.windows())
		}
		for i := 0; i < len(m.teams) && size > 1; i++ {
			for _, t := range m.threadsOf(i) {
				t.signals = newRecorder(m.windows())
			}
		}
	}
}

// disturb gives the hosts their drifts, the threads their schedulers, and chooses the ranks that are lost. It has a
// generator of its own, so that none of them changes the program's work.
func (m *machine) disturb() {
	const stream = 0x9e3779b97f4a7c15 // any number that tells it from the other generators
	random := rand.New(rand.NewPCG(m.Seed, m.Model.salt()^stream))
	m.lost = random.Perm(len(m.teams))[:min(m.LostRanks, len(m.teams)-1)]
	drifts := make([]float64, m.hosts)
	for i := range drifts {
		drifts[i] = m.Drift * (2*random.Float64() - 1)
	}
	for _, t := range m.all {
		t.clock.drift = drifts[m.host(t.rank)]
		if m.crowded && m.Crowding > 0 {
			t.scheduler = &scheduler{random: rand.New(rand.NewPCG(random.Uint64(), stream)), crowding: m.Crowding}
		}
	}
	if m.parent != nil {
		m.parent.clock = m.all[0].clock
	}
}

func (m *machine) launch() {
	for _, t := range m.leaders {
		t.begin(m.upTo(stagger))
	}
	if m.parent != nil {
		m.parent.begin(m.all[0].now)
	}
	for rank := range m.teams {
		first := m.threadsOf(rank)[0]
		m.signal(first, "main", waits.Await, first.startObject())
	}
	if len(m.teams) > 1 {
		m.initialise()
	}
}

// spawn starts the threads of each team beside its leader.
func (m *machine) spawn() {
	for rank := range m.teams {
		threads := m.threadsOf(rank)
		for _, t := range threads[1:] {
			m.start(t, threads[0])
		}
	}
	switch {
	case m.parent != nil:
		m.body = threadBody
	case len(m.teams) < m.Workers:
		m.body = "main;main._omp_fn.0"
	}
}

func (m *machine) exit() {
	if m.parent != nil {
		m.join()
	}
	if len(m.teams) > 1 {
		m.finalise()
	}
	for rank := range m.teams {
		first := m.threadsOf(rank)[0]
		m.signal(first, "main", waits.Post, first.endObject())
	}
}

// threadsOf returns those of a rank, in the order of their creation.
func (m *machine) threadsOf(rank int) []*thread {
	if m.parent != nil {
		return slices.Concat([]*thread{m.parent}, m.teams[rank])
	}
	return m.teams[rank]
}

// elapsed returns the true seconds from the first start to the last end.
func (m *machine) elapsed() float64 {
	start := time.Duration(math.MaxInt64)
	for _, t := range m.leaders {
		start = min(start, t.start)
	}
	return (latest(m.all) - start).Seconds()
}

func (m *machine) profiles() []*cct.Profile {
	var profiles []*cct.Profile
	for rank := range m.teams {
		if slices.Contains(m.lost, rank) {
			continue
		}
		p := &cct.Profile{Rank: rank, Ranks: len(m.teams), Host: fmt.Sprintf("n%02d", m.host(rank)),
			Program: m.Model.Name, Period: Period, Metrics: cct.BaseMetrics(), Frames: m.frames,
			Nodes: m.nodes, Traced: true}
		for _, t := range m.threadsOf(rank) {
			p.Threads = append(p.Threads, t.finish())
		}
		profiles = append(profiles, p)
	}
	return profiles
}
