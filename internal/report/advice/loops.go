package advice

import (
	"fmt"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// ScheduleChange is a schedule under which an OpenMP loop is predicted to be faster.
type ScheduleChange struct {
	Schedule               string // as OpenMP spells it
	AtRuntime              bool   // the loop takes its schedule from the environment
	Place                  string
	Seconds, SavingSeconds float64
	Interpolated           bool // the prediction divides chunks that were timed whole
}

// String proposes it in a sentence.
func (c ScheduleChange) String() string {
	change := "schedule(" + c.Schedule + ")"
	if c.AtRuntime {
		change = "OMP_SCHEDULE=" + c.Schedule
	}
	guess := ""
	if c.Interpolated {
		guess = " (interpolated from coarse chunks)"
	}
	return fmt.Sprintf("%s for the loop at %s is predicted to save %s of its %s%s.",
		change, c.Place, textfmt.Seconds(c.SavingSeconds), textfmt.Seconds(c.Seconds), guess)
}

// Proposal adds the condition under which the change is safe. A loop that takes any schedule at run time needs none.
func (c ScheduleChange) Proposal() string {
	if c.AtRuntime {
		return c.String()
	}
	return c.String() + " It is safe if " + staticNotNeeded + "."
}

// Schedule is a better schedule for the traced OpenMP loop in which a finding lies.
type Schedule struct {
	Change    ScheduleChange
	Rank      int // whose loop it is
	ManyRanks bool
	// GivenIn is an earlier finding in the same loop, counted from 1, or 0. A saving is promised only once.
	GivenIn int
}

// Advice returns one thing to try.
func (s Schedule) Advice() string {
	if s.GivenIn > 0 {
		return fmt.Sprintf("the change of schedule in finding %d; this is in the same loop.", s.GivenIn)
	}
	text := s.Change.Proposal() + " `hpcimb loops` has the iterations at fault."
	if s.ManyRanks {
		return fmt.Sprintf("on rank %d, %s", s.Rank, text)
	}
	return text
}
