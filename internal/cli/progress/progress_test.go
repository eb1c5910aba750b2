package progress

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// start returns a bar on a clock that the test moves.
func start(total int) (bar *Bar, out *strings.Builder, now *time.Time) {
	out, now = &strings.Builder{}, &time.Time{}
	d := New(out)
	d.now = func() time.Time { return *now }
	return d.Start("merging", total), out, now
}

func TestAQuickStepShowsNothing(t *testing.T) {
	bar, out, now := start(2)
	*now = now.Add(quiet - 1)
	bar.Step()
	bar.Finish()
	assert.Empty(t, out.String())
}

func TestASlowStepDrawsAtIntervalsAndErases(t *testing.T) {
	bar, out, now := start(4)
	for _, pause := range []time.Duration{2 * time.Second, interval - 1, 4 * time.Second} {
		*now = now.Add(pause)
		bar.Step()
	}
	bar.Finish()
	assert.Equal(t, "\rmerging [######                  ]  25%, 6s left\x1b[K"+
		"\rmerging [##################      ]  75%, 2s left\x1b[K"+"\r\x1b[K", out.String())
}

func TestConcurrentAndSurplusSteps(t *testing.T) {
	for _, total := range []int{0, 50} {
		bar, out, now := start(total)
		var group sync.WaitGroup
		for range 50 {
			group.Go(bar.Step)
		}
		group.Wait()
		*now = now.Add(time.Second)
		bar.Step()
		assert.Contains(t, out.String(), "#] 100%, 0s left")
	}
}

func TestANilDisplayDoesNothing(t *testing.T) {
	bar := (*Display)(nil).Start("merging", 3)
	assert.NotPanics(t, bar.Step)
	assert.NotPanics(t, bar.Finish)
}

func TestEachPassHasABarOfItsOwn(t *testing.T) {
	bar, out, now := start(1)
	tell := bar.display.Passes("reading")
	for range 2 {
		out.Reset()
		tell(0)
		*now = now.Add(2 * time.Second)
		tell(0.5)
		tell(1)
		assert.Equal(t, "\rreading [############            ]  50%, 2s left\x1b[K\r\x1b[K", out.String())
	}
}
