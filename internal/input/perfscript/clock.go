package perfscript

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/metrics"
)

// maxEvents bounds the events that become metrics of their own.
const maxEvents = 32

// timeEvents are those that measure time on a processor, the best first. Only the first two count nanoseconds.
var timeEvents = []*regexp.Regexp{
	regexp.MustCompile(`^cpu-clock\b`),
	regexp.MustCompile(`^task-clock\b`),
	regexp.MustCompile(`^(\w+/)?(cpu[-_])?cycles($|[:/])`),
	regexp.MustCompile(`^(\w+/)?(ref-cycles|bus-cycles|(?i:cpu_clk_unhalted)[.\w]*)($|[:/])|^$`),
}

// clock turns samples into time.
type clock struct {
	timed   []bool  // for each event; hybrid processors have one for each kind of core
	scale   float64 // nanoseconds in a unit of a period
	period  time.Duration
	assumed []cct.Warning
}

// ticks is the time on a processor that a sample stands for, in the unit of its event.
func (c *clock) ticks(s sample) int64 {
	if !c.timed[s.event] {
		return 0
	}
	return max(s.period, 1)
}

// weight is ticks in nanoseconds.
func (c *clock) weight(s sample) int64 {
	if !c.timed[s.event] {
		return 0
	}
	return max(readkit.Cost(float64(c.ticks(s))*c.scale), 1)
}

// setClock goes by the program that is analysed. The others in a recording of whole processors run in
// bursts, and their samples are spaced and sized differently.
func (r *recording) setClock(rate float64) error {
	kind := slices.IndexFunc(timeEvents, func(e *regexp.Regexp) bool {
		return slices.ContainsFunc(r.events, e.MatchString)
	})
	if kind < 0 {
		return readkit.FatalError("its events, such as %.80q, do not measure time; record with `%s`",
			r.events[0], recordCommand)
	}
	first := slices.IndexFunc(r.events, timeEvents[kind].MatchString)
	r.timed = make([]bool, len(r.events))
	for i, name := range r.events {
		r.timed[i] = i == first || timeEvents[kind].MatchString(name) && !overlap(name, r.events[first])
	}
	threads, _ := r.program()
	if len(threads) == 0 {
		return fmt.Errorf("it has samples of idle processors only; record with `%s`", recordCommand)
	}
	periods, paces := r.spacing(threads)
	switch bare := slices.Max(periods) == 0; {
	case kind < 2 && !bare:
		r.scale = 1
		if i := slices.IndexFunc(threads, isPooled); i >= 0 {
			return readkit.FatalError("its thread %d has more time than passed, as when the threads of a process "+
				"have one id; print it again with `%s`", threads[i].tid, scriptCommand)
		}
	case bare && rate > 0:
		r.scale = 1e9 / rate
	case len(paces) == 0:
		return readkit.FatalError("it has too few samples to tell how long one lasts; record a longer run")
	default:
		// Time off the processor only ever stretches the spacing.
		r.scale = paces[len(paces)/4]
		r.assumed = []cct.Warning{{Code: readkit.CodeAssumedRate,
			Message: "the samples have no unit of time, so their spacing " +
				"was used, as if all processors ran at one speed; record with `-e cpu-clock`, and print the period"}}
	}
	_, usual := metrics.Middles(periods)
	r.period = time.Duration(r.weight(sample{period: usual, event: int32(first)}))
	return nil
}

// isPooled reports whether a thread whose ticks are nanoseconds has too many for one processor.
func isPooled(m *member) bool {
	// Each processor has a timer of its own, so a thread that moves can meet several within a period.
	const factor, periods = 1.5, 16
	passed := m.samples[len(m.samples)-1].time.Sub(m.samples[0].time)
	longest := slices.MaxFunc(m.samples, func(a, b sample) int { return cmp.Compare(a.period, b.period) }).period
	return float64(m.work) > factor*float64(passed)+periods*float64(longest)
}

// overlap reports whether two events of one kind may count the same time. Those of
// different cores do not, nor those of the user's code and of the kernel.
func overlap(a, b string) bool {
	unitA, _, inA := strings.Cut(a, "/")
	unitB, _, inB := strings.Cut(b, "/")
	modes := a[strings.LastIndexAny(a, ":/")+1:] + " " + b[strings.LastIndexAny(b, ":/")+1:]
	modes = strings.NewReplacer("p", "", "P", "").Replace(modes)
	return (!inA || !inB || unitA == unitB) && modes != "u k" && modes != "k u"
}

// spacing puts the threads' events in order. It returns the periods of the timed
// samples, and the nanoseconds that passed for each unit of one, which are sorted.
func (r *recording) spacing(threads []*member) (periods []int64, paces []float64) {
	for _, t := range threads {
		slices.SortStableFunc(t.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
		slices.SortStableFunc(t.switches, func(a, b contextSwitch) int { return cmp.Compare(a.time, b.time) })
		before := cct.Time(-1)
		for _, s := range t.samples {
			if !r.timed[s.event] {
				continue
			}
			periods = append(periods, s.period)
			if before >= 0 && s.time > before {
				paces = append(paces, float64(s.time-before)/float64(max(s.period, 1)))
			}
			before = s.time
		}
	}
	slices.Sort(paces)
	return periods, paces
}

// otherEvents returns those that become metrics.
func (r *recording) otherEvents() (events []int32) {
	for i, timed := range r.timed {
		if !timed && len(events) < maxEvents {
			events = append(events, int32(i))
		}
	}
	return events
}

func (r *recording) metric(event int32) cct.Metric {
	name := r.events[event]
	if name == "" || slices.ContainsFunc(cct.BaseMetrics(), func(m cct.Metric) bool { return m.Name == name }) {
		name = fmt.Sprintf("event %d", event)
	}
	if timeEvents[0].MatchString(name) || timeEvents[1].MatchString(name) {
		return cct.Metric{Name: name, Unit: cct.Nanoseconds}
	}
	return cct.Metric{Name: name, Unit: cct.Count}
}
