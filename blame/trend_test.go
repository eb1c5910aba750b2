package blame

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGrowingStepsMakeTheirMainFindingDrift(t *testing.T) {
	trend := func(steps string, waste float64) string {
		r := &Report{WasteSeconds: 1, Steps: &Steps{Trend: steps},
			Findings: []Finding{{Trend: Steady, WasteSeconds: waste}}}
		r.followSteps()
		return r.Findings[0].Trend
	}
	assert.Equal(t, []string{Drifting, Steady, Steady},
		[]string{trend(Growing, 0.9), trend(Growing, 0.5), trend(Steady, 0.9)})
}
