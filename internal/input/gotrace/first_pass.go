package gotrace

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	// maxSlots is more processors than a host has.
	maxSlots = 4096
	// briefShare is the share of the time for which more goroutines may have work than there are slots.
	briefShare = 0.01
	// notableShare is the share of the work, or of its own time, that makes a site more than a timer or a logger.
	notableShare = 0.02
	// mainGoroutine is the id of the one that runs main.main.
	mainGoroutine = 1
)

// origin tells `go` statements apart. That of a goroutine older than the trace has no position.
type origin struct {
	entry     string
	statement cct.Position
}

// site is the goroutines of one origin.
type site struct {
	origin
	source            cct.Position // of the entry function
	runtime, main     bool
	count, live, peak int
	work, asleep      trace.Time
	// Set by the second pass.
	home, sampled cct.ContextID
}

// background reports whether the site is a lone goroutine that mostly sleeps, which nobody waits for.
func (s *site) background() bool {
	return s.runtime || !s.main && s.peak < 2 && s.count < 2 && float64(s.work) < notableShare*float64(s.asleep)
}

func (s *site) collects() bool {
	return strings.HasPrefix(s.entry, "runtime.gcBg") || strings.HasPrefix(s.entry, "runtime.bgs")
}

// status is what the first pass knows of a goroutine.
type status struct {
	site  *site
	doing class
	since trace.Time
}

// firstPass finds the sites of a trace, and how many goroutines had work at once.
type firstPass struct {
	sites   map[origin]*site
	created map[[2]trace.Stack]*site // a cache, by the stacks of the creator and the created
	older   map[trace.GoID]*site     // of goroutines older than the trace
	alive   map[trace.GoID]*status

	start, now  trace.Time
	begun       bool
	wallOffset  cct.Time // from the trace's clock to the calendar
	work        trace.Time
	ready       int                      // goroutines that run, or would but for a processor or a lock
	timeByReady [maxSlots + 1]trace.Time // for how long so many were ready
	procs       int
	fewest      int // the least GOMAXPROCS
	profiled    bool
	samples     int
}

func newFirstPass() *firstPass {
	return &firstPass{sites: map[origin]*site{}, created: map[[2]trace.Stack]*site{}, older: map[trace.GoID]*site{},
		alive: map[trace.GoID]*status{}, fewest: maxSlots}
}

func (c *firstPass) visit(e *trace.Event) {
	if !c.begun {
		c.start, c.now, c.begun = e.Time(), e.Time(), true
	}
	if now := e.Time(); now > c.now {
		c.timeByReady[min(c.ready, maxSlots)] += now - c.now
		c.now = now
	}
	switch e.Kind() {
	case trace.EventSync:
		clear(c.created) // a stack keeps its part of the trace in memory
		if clock := e.Sync().ClockSnapshot; clock != nil && c.wallOffset == 0 {
			c.wallOffset = cct.Time(clock.Wall.UnixNano()) - cct.Time(clock.Trace)
		}
	case trace.EventMetric:
		if m := e.Metric(); m.Name == "/sched/gomaxprocs:threads" {
			n := int(min(m.Value.Uint64(), maxSlots))
			c.procs, c.fewest = max(c.procs, n), min(c.fewest, n)
		}
	case trace.EventStackSample:
		c.profiled, c.samples = true, c.samples+1
		return // its stack may be the scheduler's
	case trace.EventStateTransition:
		if t := e.StateTransition(); t.Resource.Kind == trace.ResourceGoroutine {
			c.transition(e, t)
		}
	}
	c.identify(e.Goroutine(), e.Stack())
}

func (c *firstPass) transition(e *trace.Event, t trace.StateTransition) {
	id := t.Resource.Goroutine()
	from, to := t.Goroutine()
	l := c.alive[id]
	if l == nil {
		l = &status{since: c.now}
		c.alive[id] = l
		if from == trace.GoNotExist {
			l.site = c.siteOf(e, t)
		} else {
			l.site = &site{main: id == mainGoroutine}
			c.older[id] = l.site
		}
		l.site.count, l.site.live = l.site.count+1, l.site.live+1
		l.site.peak = max(l.site.peak, l.site.live)
	} else if from == to { // each part of a trace repeats the states
		c.identify(id, t.Stack)
		return
	}
	c.identify(id, t.Stack)
	doing := running
	if to != trace.GoRunning {
		doing, _ = classify(to, t)
	}
	c.change(l, doing)
	if to == trace.GoNotExist {
		l.site.live--
		delete(c.alive, id)
	}
}

func (c *firstPass) change(l *status, doing class) {
	if !l.site.runtime {
		switch l.doing {
		case running:
			l.site.work, c.work = l.site.work+c.now-l.since, c.work+c.now-l.since
		case asleep:
			l.site.asleep += c.now - l.since
		}
		if l.doing >= locked {
			c.ready--
		}
		if doing >= locked {
			c.ready++
		}
	}
	l.doing, l.since = doing, c.now
}

// identify names a goroutine older than the trace by the first stack that it shows.
func (c *firstPass) identify(id trace.GoID, stack trace.Stack) {
	if stack == trace.NoStack {
		return
	}
	l := c.alive[id]
	if l == nil || l.site.entry != "" || c.older[id] == nil {
		return
	}
	if frames := framesOf(stack); len(frames) > 0 {
		doing := l.doing
		c.change(l, gone)
		l.site.entry, l.site.source = frames[0].Func, cct.Position{File: frames[0].File}
		l.site.runtime = !l.site.main && isRuntime(l.site.entry)
		c.change(l, doing)
	}
}

// siteOf returns the site of a goroutine that is being created.
func (c *firstPass) siteOf(e *trace.Event, t trace.StateTransition) *site {
	key := [2]trace.Stack{e.Stack(), t.Stack}
	if s := c.created[key]; s != nil {
		return s
	}
	s := &site{}
	for f := range t.Stack.Frames() {
		s.entry, s.source, s.runtime = f.Func, position(f), isRuntime(f.Func)
		break
	}
	for f := range e.Stack().Frames() {
		s.statement = position(f)
		if !isGoWrapper(f.Func) {
			break
		}
	}
	if c.sites[s.origin] == nil {
		c.sites[s.origin] = s
	}
	c.created[key] = c.sites[s.origin]
	return c.created[key]
}

func isRuntime(function string) bool {
	return strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "runtime/") ||
		strings.HasPrefix(function, "os/signal.")
}

// isGoWrapper reports whether a function holds a `go` statement on behalf of its caller.
func isGoWrapper(function string) bool {
	return strings.HasPrefix(function, "sync.(*WaitGroup).Go") ||
		strings.HasPrefix(function, "golang.org/x/sync/errgroup.")
}

// slots returns the number of workers.
func (c *firstPass) slots() int {
	var busy, above trace.Time
	for _, d := range c.timeByReady[1:] {
		busy += d
	}
	n := maxSlots
	for ; n > 1; n-- {
		above += c.timeByReady[n]
		if float64(above) > briefShare*float64(busy) {
			break
		}
	}
	// Goroutines that were given next to nothing count too. More of them than
	// processors may be held back on purpose, as by a semaphore.
	for _, s := range c.sites {
		switch {
		case s.runtime || float64(s.work) < notableShare*float64(c.work):
		case s.peak <= c.procs:
			n = max(n, s.peak)
		default:
			n = max(n, 2)
		}
	}
	return max(1, min(n, c.procs))
}

// period is the step of the grid on which the workers' traces are kept.
func (c *firstPass) period() time.Duration {
	const fewest, most = 2000, 1 << 22 // instants of a worker, and of all
	length := c.now.Sub(c.start)
	return max(min(time.Millisecond, length/fewest), length/time.Duration(most/max(c.slots(), 16)), time.Microsecond)
}

func (c *firstPass) warnings() (warnings []cct.Warning) {
	warn := func(code, format string, args ...any) {
		warnings = append(warnings, cct.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	if !c.profiled {
		warn(codeCoarseStacks, "the trace has no CPU samples, so work that lasts under 20 ms counts for a function "+
			"further up its stack; to place it, run pprof.StartCPUProfile or `go test -cpuprofile` as well")
	}
	const enough = 20 // samples that the work should have had, for a shortfall to be no chance
	if due := float64(c.work) / float64(samplePeriod); c.profiled && due >= enough && float64(c.samples) < 0.7*due {
		warn("oversubscribed", "the CPU samples cover only %s of the time that goroutines ran; unless the profiler "+
			"ran more briefly or slowly, they shared their cores, and one that did looks heavy; "+
			"trace on an idle machine", textfmt.Percent(float64(c.samples)/due))
	}
	if c.fewest < c.procs {
		warn(codeProcsChanged, "GOMAXPROCS varied from %d to %d, and processors that were taken away count as idle; "+
			"trace a run with one setting", c.fewest, c.procs)
	}
	return warnings
}
