// Package perfevent knows the perf events that can be sampled, and whether this machine has them.
package perfevent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The kinds of event, as the kernel numbers them.
const (
	hardwareEvent = 0
	softwareEvent = 1
	rawEvent      = 4
)

// mostEvents is what the agent has room for, and more than a processor counts at once.
const mostEvents = 8

// maxPeriod is beyond any use, and exact as a float.
const maxPeriod = 1 << 40

// Event is something that the kernel counts, and how often it is sampled.
type Event struct {
	Name   string
	Kind   uint32
	Config uint64
	Period uint64
	// least keeps the handler's own events from causing its next call.
	least uint64
}

// Default periods are prime, so as not to keep step with a loop.
var (
	// Clock is a thread's CPU time, for rates above the kernel's tick.
	Clock       = Event{"cpu-clock", softwareEvent, 0, 1000000, 1}
	knownEvents = []Event{
		{"page-faults", softwareEvent, 2, 31, 1},
		{"context-switches", softwareEvent, 3, 1, 1},
		{"cycles", hardwareEvent, 0, 10000019, 100000},
		{"instructions", hardwareEvent, 1, 10000019, 100000},
		{"cache-references", hardwareEvent, 2, 100003, 2000},
		{"cache-misses", hardwareEvent, 3, 10007, 1000},
		{"branch-misses", hardwareEvent, 5, 100003, 2000},
	}
)

// Parse reads events, each written NAME or NAME@PERIOD.
func Parse(specs []string) ([]Event, error) {
	if len(specs) > mostEvents {
		return nil, fmt.Errorf("there are %d events; measure at most %d in one run", len(specs), mostEvents)
	}
	var events []Event
	for _, spec := range specs {
		e, err := parseOne(spec)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(events, func(other Event) bool { return other.Name == e.Name }) {
			return nil, fmt.Errorf("--event %s is given twice; keep one", e.Name)
		}
		events = append(events, e)
	}
	return events, nil
}

// rawCode returns the number in a name such as r01c2 or r0x01c2.
func rawCode(name string) (uint64, bool) {
	const longest = len("r0x") + 16 // hexadecimal digits
	digits, raw := strings.CutPrefix(name, "r")
	code, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64)
	return code, raw && err == nil && len(name) <= longest
}

func parseOne(spec string) (Event, error) {
	name, period, hasPeriod := strings.Cut(spec, "@")
	var e Event
	if i := slices.IndexFunc(knownEvents, func(e Event) bool { return e.Name == name }); i >= 0 {
		e = knownEvents[i]
	} else if code, ok := rawCode(name); ok {
		e = Event{name, rawEvent, code, 1000003, 1000}
	} else {
		var names []string
		for _, e := range knownEvents {
			names = append(names, e.Name)
		}
		return e, fmt.Errorf("there is no event %q; choose one of %s, or a raw code such as r01c2", name,
			strings.Join(names, ", "))
	}
	if hasPeriod {
		value, err := strconv.ParseFloat(period, 64)
		if err != nil || !(value >= float64(e.least) && value < maxPeriod) {
			return e, fmt.Errorf("--event %s has the period %q; give the number of events for each sample, at least %d",
				name, period, e.least)
		}
		e.Period = uint64(value)
	}
	return e, nil
}

// CheckNamed is [Event.Check] for an event as [Parse] reads it.
func CheckNamed(spec string) error {
	e, err := parseOne(spec)
	if err != nil {
		return err
	}
	return e.Check()
}

// Check reports why this machine cannot sample the event, if it cannot.
func (e Event) Check() error {
	if e.Name == "context-switches" { // the agent reads the kernel's own counts
		return nil
	}
	if err := Probe(e); err != nil {
		return fmt.Errorf("cannot sample %s: %w", e.Name, err)
	}
	return nil
}
