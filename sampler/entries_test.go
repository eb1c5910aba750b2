//go:build linux && amd64

package sampler

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// storedInstants passes a busy thread's readings of the clock through the agent's encoder. It returns the instants
// that a reader would find, and the bytes that they take.
func storedInstants(t *testing.T, encoder string, period time.Duration,
	readings []time.Duration) (instants []time.Duration, size int) {
	var input bytes.Buffer
	var at time.Duration
	for _, reading := range readings {
		fmt.Fprintln(&input, int64(reading-at), int64(reading-at))
		at = reading
	}
	command := exec.Command(encoder, strconv.Itoa(int(period)))
	command.Stdin = &input
	data, err := command.Output()
	require.NoError(t, err)
	at = 0
	for f := codec.NewFields(data); f.More(); instants = append(instants, at) {
		if f.Number()&1 == 0 {
			at += period
			continue
		}
		_, wall, _, _ := f.Number(), f.Number(), f.Number(), f.Number()
		at += time.Duration(wall) * time.Microsecond
	}
	require.Len(t, instants, len(readings))
	return instants, len(data)
}

func TestStoredInstantsFollowTheTicks(t *testing.T) {
	testenv.Need(t, "gcc")
	encoder := filepath.Join(t.TempDir(), "instants")
	testenv.Run(t, ".", "gcc", "-O1", "-D_GNU_SOURCE", "-Iagent", "-o", encoder, "testdata/entries/instants.c",
		"agent/core/output/entries.c", "agent/base/copy.c")
	const samples, us = 10_000, time.Microsecond
	for name, c := range map[string]struct {
		period time.Duration
		first  time.Duration // how much more than a period after the thread's start the first tick comes
		drift  time.Duration // how much longer than a period a tick lasts
		jitter time.Duration // the standard deviation of the readings
		step   time.Duration // how far the ticks move at every thousandth
		bytes  float64       // for a sample, at most
	}{
		"steady":             {period: 4000 * us, bytes: 1},
		"a late start":       {period: 4000 * us, first: 110 * us, bytes: 1.001},
		"an early start":     {period: 4000 * us, first: -30 * us, bytes: 1.001},
		"a slewed clock":     {period: 4000 * us, drift: us / 5, bytes: 1.25},
		"a virtual machine":  {period: 4000 * us, first: 1700 * us, jitter: 10 * us, bytes: 1.05},
		"ticks that move":    {period: 4000 * us, step: 70 * us, jitter: 3 * us, bytes: 1.03},
		"a low rate":         {period: 100_000 * us, step: 900 * us, jitter: 3 * us, bytes: 1.03},
		"1,000 a second":     {period: 1000 * us, step: 25 * us, jitter: 3 * us, bytes: 1.03},
		"5,000 a second":     {period: 200 * us, step: 25 * us, jitter: us, bytes: 1.03},
		"no whole number µs": {period: 333_333, step: 50 * us, jitter: us, bytes: 1.03},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var ticks, readings []time.Duration
		for i := range time.Duration(samples) {
			tick := c.first + (i+1)*(c.period+c.drift) + i/1000*c.step
			ticks = append(ticks, tick)
			readings = append(readings, tick+time.Duration(random.NormFloat64()*float64(c.jitter)))
		}
		instants, size := storedInstants(t, encoder, c.period, readings)
		right := 0
		for i, instant := range instants {
			if (instant - ticks[i]).Abs() <= 10*us {
				right++
			}
		}
		assert.GreaterOrEqual(t, right, samples*97/100, name)
		assert.LessOrEqual(t, float64(size)/samples, c.bytes, name)
	}
}
