package advice

import "fmt"

// Schedule is a better schedule for the traced OpenMP loop in which a finding lies.
type Schedule struct {
	Change    string // the sentence in which `hpcimb loops` proposes it
	Rank      int    // whose loop it is
	ManyRanks bool
	// GivenIn is an earlier finding in the same loop, counted from 1, or 0. A saving is promised only once.
	GivenIn int
}

// Advice returns one thing to try.
func (s Schedule) Advice() string {
	if s.GivenIn > 0 {
		return fmt.Sprintf("the change of schedule in finding %d; this is in the same loop.", s.GivenIn)
	}
	text := s.Change + " `hpcimb loops` has the iterations at fault."
	if s.ManyRanks {
		return fmt.Sprintf("on rank %d, %s", s.Rank, text)
	}
	return text
}
