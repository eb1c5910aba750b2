package survey

import "sync"

// What a pass over all workers' rows or traces costs, relative to each other.
const (
	RowPass   = 1
	TracePass = 2
)

// progress turns work into a share that never falls. It is short of 1 until the end, as not all passes are foreseen.
type progress struct {
	sync.Mutex
	report         func(done float64)
	done, expected float64
}

// Advance counts a part of a pass, for each of some workers.
func (s *Survey) Advance(cost float64, workers int) {
	const nearlyDone = 0.99
	if p := s.progress; p.report != nil {
		p.Lock()
		defer p.Unlock()
		p.done += cost * float64(workers)
		p.report(min(p.done/p.expected, nearlyDone))
	}
}

// plan expects the passes that most verdicts take. It is an even bet whether traces are read twice.
func (s *Survey) plan(report func(float64)) {
	passes := 4.0 * RowPass
	if s.Run.Traced {
		passes += 1.5 * TracePass
	}
	if s.Run.Traced && len(s.Ranks) < len(s.Workers) {
		passes += TracePass
	}
	s.progress = &progress{report: report, expected: passes * float64(len(s.Workers))}
}
