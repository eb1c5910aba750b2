package tune

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/tune/runner"
)

// model is a machine on which nothing runs, and only a made-up clock advances.
type model struct {
	seconds func(Setting) float64 // negative to fail, infinite to hang
	noise   float64
	rough   bool // it drifts, and a run in twenty takes up to three times as long
	use     openMP
	rand    *rand.Rand
	clock   time.Time
	runs    int
	after   func(runs int)
}

func (m *model) now() time.Time { return m.clock }

func (m *model) pilotRun(ctx context.Context, limit func() time.Duration) (runner.Outcome, openMP, error) {
	o, err := m.run(ctx, nil, limit())
	return o, m.use, err
}

func (m *model) run(_ context.Context, s Setting, limit time.Duration) (o runner.Outcome, _ error) {
	seconds := m.seconds(s) * math.Exp(m.noise*m.rand.NormFloat64())
	m.runs++
	if m.rough {
		seconds *= (1 + 0.1*math.Sin(float64(m.runs)/9)) * math.Exp(-0.002*float64(m.runs))
		if m.rand.IntN(20) == 0 {
			seconds *= 1 + 2*m.rand.Float64()
		}
	}
	switch {
	case seconds < 0:
		o = runner.Outcome{Elapsed: time.Millisecond, Failure: "exit status 3", Status: 3,
			Output: []string{"no such block"}}
	case limit > 0 && seconds > limit.Seconds():
		o = runner.Outcome{Elapsed: limit, Stopped: true}
	default:
		o.Elapsed = duration(seconds)
	}
	m.clock = m.clock.Add(o.Elapsed)
	if m.after != nil {
		m.after(m.runs)
	}
	return o, nil
}

type nowhere struct{}

func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) Close() error                { return nil }

// planned returns a history without a file. Without knobs it has the default ones.
func planned(t *testing.T, seed int, budget Budget, knobs ...string) *History {
	t.Helper()
	plan, err := NewPlan([]string{"app"}, knobs, nil, len(knobs) == 0)
	require.NoError(t, err)
	for i := range plan.Knobs {
		plan.Knobs[i].Baseline = nil // whatever the developer's shell has
	}
	plan.Seed, plan.Budget = uint64(seed), budget
	return &History{Plan: plan, file: nowhere{}}
}

func (m *model) try(ctx context.Context, j *History) (*Result, error) {
	m.rand = rand.New(rand.NewPCG(j.Plan.Seed, uint64(7+len(j.Runs))))
	return tune(ctx, j, Options{Say: func(string) {}}, m)
}

func (m *model) tune(t *testing.T, j *History) *Result {
	t.Helper()
	r, err := m.try(t.Context(), j)
	require.NoError(t, err)
	return r
}

// number is a knob's value, or what the program takes if it is unset.
func number(s Setting, name string, unset float64) float64 {
	if value, err := strconv.ParseFloat(s[name], 64); err == nil {
		return value
	}
	return unset
}

func flat(Setting) float64 { return 1 }

// onlyA is a third faster with A=y, whatever else is set.
func onlyA(s Setting) float64 {
	if s["A"] == "y" {
		return 2.0 / 3
	}
	return 1
}
