package sampler

import (
	"fmt"
	"time"
)

// UsualCounterInterval suits [Options.Counters] for most runs.
const UsualCounterInterval = 100 * time.Millisecond

// The kernel keeps some of its counts by the tick, so readings much closer than this say little.
const leastCounterInterval, mostCounterInterval = 10 * time.Millisecond, time.Hour

func (o Options) validateCounters() error {
	if o.Counters != 0 && (o.Counters < leastCounterInterval || o.Counters > mostCounterInterval) {
		return fmt.Errorf("--counters is %v; give an interval from 10ms to 1h, or none for %v", o.Counters,
			UsualCounterInterval)
	}
	return nil
}
