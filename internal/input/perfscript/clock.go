package perfscript

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/format"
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

// weight is the time on a processor that a sample stands for.
func (c *clock) weight(s sample) int64 {
	if !c.timed[s.event] {
		return 0
	}
	return max(format.Cost(float64(max(s.period, 1))*c.scale), 1)
}

func (r *recording) setClock(rate float64) error {
	kind := slices.IndexFunc(timeEvents, func(e *regexp.Regexp) bool { return slices.ContainsFunc(r.events, e.MatchString) })
	if kind < 0 {
		return format.Refuse("its events, such as %.80q, do not measure time; record with `%s`", r.events[0], recordCommand)
	}
	first := slices.IndexFunc(r.events, timeEvents[kind].MatchString)
	r.timed = make([]bool, len(r.events))
	for i, name := range r.events {
		r.timed[i] = i == first || timeEvents[kind].MatchString(name) && !overlap(name, r.events[first])
	}
	periods, paces := r.spacing()
	switch bare := slices.Max(periods) == 0; {
	case kind < 2 && !bare:
		r.scale = 1
	case bare && rate > 0:
		r.scale = 1e9 / rate
	case len(paces) == 0:
		return format.Refuse("it has too few samples to tell how long one lasts; record a longer run")
	default:
		// Time off the processor only ever stretches the spacing.
		r.scale = paces[len(paces)/4]
		r.assumed = []cct.Warning{{Code: format.CodeAssumedRate, Message: "the samples have no unit of time, so their spacing " +
			"was used, as if all processors ran at one speed; record with `-e cpu-clock`, and print the period"}}
	}
	r.period = time.Duration(r.weight(sample{period: periods[len(periods)/2], event: int32(first)}))
	return nil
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
// samples, and the nanoseconds that passed for each unit of one, both sorted.
func (r *recording) spacing() (periods []int64, paces []float64) {
	for _, t := range r.threads {
		slices.SortStableFunc(t.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
		slices.SortStableFunc(t.switches, func(a, b contextSwitch) int { return cmp.Compare(a.time, b.time) })
		before := cct.Time(-1)
		for _, s := range t.samples {
			if !r.timed[s.event] {
				continue
			}
			if periods = append(periods, s.period); before >= 0 && s.time > before {
				paces = append(paces, float64(s.time-before)/float64(max(s.period, 1)))
			}
			before = s.time
		}
	}
	slices.Sort(periods)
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
