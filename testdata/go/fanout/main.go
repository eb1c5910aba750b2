// Fanout starts four goroutines in each of several steps, and prints what it
// found out about its own waste. Usage: fanout SHARE [MILLISECONDS [STEPS [SLOTS]]], where the
// first goroutine has SHARE times the work of each other one.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
)

func mix(x uint64) uint64 { return x ^ x>>7 ^ x<<9 }

// churn needs no frame, so frame pointers alone would skip its caller.
//
//go:noinline
func churn(rounds int) uint64 {
	x := uint64(rounds)
	for range rounds {
		x = mix(x)*31 + 1
	}
	return x
}

//go:noinline
func heavy(rounds int) uint64 { return churn(rounds) + 1 }

//go:noinline
func light(rounds int) uint64 { return churn(rounds) + 2 }

func argument(i, otherwise int) int {
	if i < len(os.Args) {
		otherwise, _ = strconv.Atoi(os.Args[i])
	}
	return otherwise
}

// idle returns for how long the average slot had no goroutine before the last one ended.
func idle(start time.Time, ends []time.Time) (seconds float64) {
	slices.SortFunc(ends, time.Time.Compare)
	slots := runtime.GOMAXPROCS(0)
	for i, end := range ends {
		seconds += end.Sub(start).Seconds() * float64(max(slots-(len(ends)-i), 0)) / float64(slots)
		start = end
	}
	return seconds
}

func main() {
	const roundsPerMillisecond = 500000 // roughly
	share, unit := argument(1, 4), argument(2, 40)*roundsPerMillisecond
	runtime.GOMAXPROCS(argument(4, 0))
	start, waste := time.Now(), 0.0
	for range argument(3, 5) {
		var group sync.WaitGroup
		step, ends := time.Now(), make([]time.Time, 4)
		group.Go(func() { heavy(share * unit); ends[3] = time.Now() })
		for i := range 3 {
			group.Go(func() { light(unit); ends[i] = time.Now() })
		}
		group.Wait()
		waste += idle(step, ends)
	}
	fmt.Printf("{\"elapsed_seconds\": %f, \"waste_seconds\": %f}\n", time.Since(start).Seconds(), waste)
}
