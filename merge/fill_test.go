package merge_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// endsOf returns the ends of a merged rank's spans, in µs. That of a span without a core is negated.
func endsOf(t *testing.T, r *testprofile.Rank) (ends []int64) {
	for _, span := range testprofile.Trace(t, testprofile.Merge(t, merge.Options{}, r), 0) {
		end := span.End.Sub(testprofile.Epoch).Microseconds()
		if span.NoCore {
			end = -end
		}
		ends = append(ends, end)
	}
	return ends
}

// aloneAndInASharedSlot checks a thread's trace as a rank's only one, and with a parent that waits for it.
func aloneAndInASharedSlot(t *testing.T, periodic bool, play func(*testprofile.Thread), want ...int64) {
	for _, shared := range []bool{false, true} {
		r := testprofile.NewRank(0)
		r.Periodic = periodic
		if shared {
			r.Process(0).Do(1, "sh;a;blocked").Do(2, "sh;b;blocked").Do(1, "sh;a;blocked")
		}
		play(r.Process(0))
		assert.Equal(t, want, endsOf(t, r), "shared: %v", shared)
	}
}

func TestTimeWithoutACoreIsNotJoinedToSamples(t *testing.T) {
	aloneAndInASharedSlot(t, false, func(thread *testprofile.Thread) {
		thread.Do(1, "main").Do(1, "main").Queue(3, "main").Do(1, "main").Do(2, "main")
	}, 2000, -5000, 8000)
}

func TestJoiningKeepsPeriodicSamplesInPlace(t *testing.T) {
	play := func(thread *testprofile.Thread) {
		thread.Do(2, "main").Do(2, "main").Do(1, "main").Do(2, "main")
		thread.Trace[0].End -= cct.Time(300 * time.Microsecond)
	}
	aloneAndInASharedSlot(t, true, play, 1700, 7000)
	aloneAndInASharedSlot(t, false, play, 7000)
}
