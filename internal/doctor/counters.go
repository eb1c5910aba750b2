package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/hpcimb/hpcimb/internal/journal/counters"
)

// counters says which sources the agent could read while it measured the probe.
func (e *checker) counters(context.Context) (string, error) {
	if len(e.profiles) == 0 {
		return "", errSkipped
	}
	present, absent := counters.Sources(e.profiles[0])
	if len(present) == 0 {
		return "", optional{errors.New("nothing could be read; check that /proc is mounted")}
	}
	text := "Present: " + strings.Join(present, ", ") + "."
	if len(absent) > 0 {
		return "", optional{errors.New(text + " " + strings.Join(absent.Words(), " "))}
	}
	return text, nil
}
