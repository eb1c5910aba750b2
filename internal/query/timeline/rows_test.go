package timeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/blame"
)

func TestACoarsePathFollowsTheMajority(t *testing.T) {
	var path []blame.Leg
	for at := time.Duration(0); at < 1500; at += 10 {
		path = append(path, blame.Leg{Worker: 0, From: at, To: at + 3},
			blame.Leg{Worker: 1 + int(at/1000), From: at + 3, To: at + 10})
	}
	coarse, manner := Coarsen(path, 0, 10*maxLegs)
	assert.Equal(t, []blame.Leg{{Worker: 1, To: 1000}, {Worker: 2, From: 1000, To: 1500}}, coarse)
	assert.Contains(t, manner, "who has most")

	coarse, manner = Coarsen(path[:maxLegs], 0, 10*maxLegs)
	assert.Equal(t, path[:maxLegs], coarse)
	assert.Empty(t, manner)
}
