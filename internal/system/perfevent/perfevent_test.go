package perfevent

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEventsByNameAndCode(t *testing.T) {
	events, err := Parse([]string{"page-faults@1", "cycles@2e6", "cache-misses", "r01c2", "r0xff@5000"})
	require.NoError(t, err)
	assert.Equal(t, []Event{
		{"page-faults", softwareEvent, 2, 1, 1},
		{"cycles", hardwareEvent, 0, 2000000, 100000},
		{"cache-misses", hardwareEvent, 3, 10007, 1000},
		{"r01c2", rawEvent, 0x1c2, 1000003, 1000},
		{"r0xff", rawEvent, 0xff, 5000, 1000},
	}, events)
}

func TestEventsThatMakeNoSense(t *testing.T) {
	for message, specs := range map[string][]string{
		"choose one of page-faults": {"", "@5", "r", "1c2", "rxyz", "r1:2", "r10000000000000000"},
		"has the period": {"page-faults@", "page-faults@0", "page-faults@-3", "page-faults@NaN",
			"page-faults@1e30", "cycles@10"},
	} {
		for _, spec := range specs {
			assert.ErrorContains(t, CheckNamed(spec), message, spec)
		}
	}
	_, err := Parse([]string{"cycles", "cycles@1e6"})
	assert.ErrorContains(t, err, "given twice")
	_, err = Parse(slices.Repeat([]string{"cycles"}, mostEvents+1))
	assert.ErrorContains(t, err, "at most 8")
}
