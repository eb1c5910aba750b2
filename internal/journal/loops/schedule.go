package loops

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is a way of handing out iterations. The numbers are OpenMP's, and are stored in journals.
type Kind int

// The kinds of schedule.
const (
	Unknown Kind = iota
	Static
	Dynamic
	Guided
	Auto
)

var kindNames = []string{"unknown", "static", "dynamic", "guided", "auto"}

// Schedule is a kind and a chunk size, which is 0 for one block a thread.
type Schedule struct {
	Kind  Kind
	Chunk uint64
}

// ParseSchedule reads a static, dynamic or guided schedule, as in "dynamic,4".
func ParseSchedule(text string) (Schedule, error) {
	name, size, sized := strings.Cut(strings.ToLower(text), ",")
	s := Schedule{Kind: Kind(slices.Index(kindNames, strings.TrimSpace(name)))}
	var err error
	if sized {
		s.Chunk, err = strconv.ParseUint(strings.TrimSpace(size), 10, 62)
	}
	if err != nil || s.Kind < Static || s.Kind > Guided || sized && s.Chunk == 0 {
		return s, fmt.Errorf(
			"%q is no schedule; give static, dynamic or guided, and perhaps a chunk size, as in dynamic,4", text)
	}
	return s.usual(), nil
}

// usual gives the one form of a schedule that has several.
func (s Schedule) usual() Schedule {
	switch s.Kind {
	case Dynamic, Guided:
		s.Chunk = max(s.Chunk, 1)
	case Unknown, Auto:
		s.Chunk = 0
	}
	return s
}

func (s Schedule) String() string {
	if s.Chunk == 0 {
		return kindNames[s.Kind]
	}
	return fmt.Sprintf("%s,%d", kindNames[s.Kind], s.Chunk)
}

// UnmarshalText reads what MarshalText writes.
func (s *Schedule) UnmarshalText(text []byte) (err error) {
	*s = (Schedule{Kind: Kind(slices.Index(kindNames, string(text)))})
	if s.Kind < 0 {
		*s, err = ParseSchedule(string(text))
	}
	return err
}

// MarshalText gives the form that OMP_SCHEDULE takes.
func (s Schedule) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
