package sampler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The kinds of perf event, as the kernel numbers them.
const (
	hardwareEvent = 0
	softwareEvent = 1
	rawEvent      = 4
)

// mostEvents is what the agent has room for, and more than a processor counts at once.
const mostEvents = 8

type event struct {
	name   string
	kind   uint32
	config uint64
	period uint64
	// least keeps the handler's own events from causing its next call.
	least uint64
}

// Default periods are prime, so as not to keep step with a loop.
var (
	clockEvent  = event{"cpu-clock", softwareEvent, 0, 1000000, 1}
	knownEvents = []event{
		{"page-faults", softwareEvent, 2, 31, 1},
		{"context-switches", softwareEvent, 3, 1, 1},
		{"cycles", hardwareEvent, 0, 10000019, 100000},
		{"instructions", hardwareEvent, 1, 10000019, 100000},
		{"cache-references", hardwareEvent, 2, 100003, 2000},
		{"cache-misses", hardwareEvent, 3, 10007, 1000},
		{"branch-misses", hardwareEvent, 5, 100003, 2000},
	}
)

func parseEvents(specs []string) ([]event, error) {
	if len(specs) > mostEvents {
		return nil, fmt.Errorf("there are %d events; measure at most %d in one run", len(specs), mostEvents)
	}
	var events []event
	for _, spec := range specs {
		e, err := parseEvent(spec)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(events, func(other event) bool { return other.name == e.name }) {
			return nil, fmt.Errorf("--event %s is given twice; keep one", e.name)
		}
		events = append(events, e)
	}
	return events, nil
}

func parseEvent(spec string) (event, error) {
	name, period, hasPeriod := strings.Cut(spec, "@")
	var e event
	if i := slices.IndexFunc(knownEvents, func(e event) bool { return e.name == name }); i >= 0 {
		e = knownEvents[i]
	} else if code, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(name, "r"), "0x"), 16, 64); err == nil && name[0] == 'r' && len(name) < 20 {
		e = event{name, rawEvent, code, 1000003, 1000}
	} else {
		var names []string
		for _, e := range knownEvents {
			names = append(names, e.name)
		}
		return e, fmt.Errorf("there is no event %q; choose one of %s, or a raw code such as r01c2", name, strings.Join(names, ", "))
	}
	if hasPeriod {
		value, err := strconv.ParseFloat(period, 64)
		if err != nil || !(value >= float64(e.least) && value < maxCount) {
			return e, fmt.Errorf("--event %s has the period %q; give the number of events for each sample, at least %d", name, period, e.least)
		}
		e.period = uint64(value)
	}
	return e, nil
}

// CheckEvent reports why this machine cannot sample an event, if it cannot.
func CheckEvent(spec string) error {
	e, err := parseEvent(spec)
	if err != nil {
		return err
	}
	return e.check()
}

func (e event) check() error {
	if e.name == "context-switches" { // the agent reads the kernel's own counts
		return nil
	}
	if err := probe(e); err != nil {
		return fmt.Errorf("cannot sample %s: %w", e.name, err)
	}
	return nil
}
