package simulate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// exact returns a run of 16 workers without noise, and the seconds of one unit in each of its steps.
func exact(name string) (run *Run, seconds float64) {
	const steps, stepSamples = 600, 10
	return Setup{Model: Named(name), Workers: 16, Steps: steps, StepSamples: stepSamples}.Run(),
		steps * stepSamples * Period.Seconds() / unitsPerStep * (1 + stepJitter/2)
}

func TestTruthOfMessageModelsAgreesWithArithmetic(t *testing.T) {
	const oneLate = 2 * 15. / 16
	for name, units := range map[string]float64{
		"hybrid-ring": 1 - 0.01, "overlap-eager": oneLate, "overlap-stalled": oneLate,
		"overlap-rendezvous": oneLate, "two-phases": 1.5 + 0.5, "halves": 2 * 7. / 8, "growing-windowed": oneLate,
		"even-ring": 0, "even-chain": 0, "even-overlap": 0, "sweep": 0,
		// The late rank is at the end, and has one swap of 0.2 units. An even chain has two, which take 0.32.
		"chain-blocking": oneLate + 0.2 - 0.32,
	} {
		run, unit := exact(name)
		assert.InDelta(t, units, run.Truth.WasteSeconds/unit, 0.02, name)
	}
	// These waste all in one piece of work, so that the jitter of steps is not averaged.
	for name, units := range map[string]float64{"farm": 4. / 3 * 14 / 15, "late-checkpoint": 15. / 16} {
		run, unit := exact(name)
		assert.InEpsilon(t, units, run.Truth.WasteSeconds/unit, 0.05, name)
	}
}

// On a ring of four a delay reaches the neighbours at the end of its own step. The late rank moves on by one in each
// step, so it has always just been held up by the one before, and every delay counts in full. Its
// message comes first of two, which saves half of the packing.
func TestTruthOfADelayThatGoesRoundARing(t *testing.T) {
	const steps = 600
	run := Setup{Model: Named("ring-rotating"), Workers: 4, Steps: steps, StepSamples: unitsPerStep}.Run()
	assert.InDelta(t, 2*3./4-0.02, run.Truth.WasteSeconds/steps/Period.Seconds()/(1+stepJitter/2), 0.02)
}

func TestSavingsAgreeWithArithmetic(t *testing.T) {
	for _, c := range []struct {
		model  string
		change Change
		units  float64
	}{
		{"fixed", Change{}, 0},
		{"fixed", Change{Speed: "assemble", Factor: 2}, 1.5},
		{"fixed", Change{Speed: "solve", Factor: 3}, 2},
		{"fixed", Change{Speed: "step", Factor: 0.5}, -6},
		{"fixed", Change{Balance: "assemble"}, 2 * 15. / 16},
		{"fixed", Change{Balance: "solve"}, 0},
		{"fixed", Change{Balance: "assemble", Speed: "assemble", Factor: 2}, 3 - 18./16/2},
		{"two-phases", Change{Balance: "refine"}, 0.5},
		{"even-offset", Change{Balance: "interior"}, -2.2 / 16},
		{"even-offset", Change{Balance: "smooth"}, 0},
		{"coupled", Change{Speed: "atmosphere", Factor: 2}, 0},
		{"coupled", Change{Speed: "ocean", Factor: 2}, 6 - 3.9},
		{"lock-contended", Change{Balance: "update"}, 3 * 7. / 8},
		{"exchange", Change{IdealNetwork: true}, 1},
		{"overlap-rendezvous", Change{IdealNetwork: true}, 0.09},
		{"overlap-stalled", Change{IdealNetwork: true}, 0.59},
		{"sweep", Change{Speed: "forward", Factor: 2}, 1},
	} {
		run, unit := exact(c.model)
		assert.InDelta(t, c.units, run.Saving(c.change)/unit, 0.02, "%s: %+v", c.model, c.change)
	}
}

func TestTrialsOfMessageModelsWasteAsIntended(t *testing.T) {
	for _, model := range allModels()[len(Models()):] {
		for _, s := range []Setup{Trial(model, 4, TinySteps, 1), Trial(model, 64, LongSteps, 1)} {
			truth := s.Run().Truth
			if share := truth.WasteSeconds / truth.ElapsedSeconds; model.Balanced() {
				assert.InDelta(t, 0, share, 0.005, s)
			} else {
				assert.Greater(t, share, 0.05, s)
			}
		}
	}
}
