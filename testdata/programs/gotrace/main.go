// Command gotrace traces itself into trace.out, and prints its own timing as JSON.
//
//	gotrace SHAPE GOROUTINES STEPS [cpu]
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

// unit is some tens of milliseconds of work, shared among the steps.
var unit = 40_000_000

var (
	mutex   sync.Mutex
	garbage [64][]*int
)

//go:noinline
func spin(n int) (x float64) {
	for range n {
		x = x*0.999 + 1
	}
	return x
}

//go:noinline
func heavy() { spin(3 * unit) }

//go:noinline
func light() { spin(unit) }

//go:noinline
func update() {
	mutex.Lock()
	defer mutex.Unlock()
	spin(unit / 50)
}

func task(shape string, me int) {
	switch shape {
	case "lock":
		for range 50 {
			update()
		}
	case "garbage":
		for i := range unit / 400 {
			garbage[me] = append(garbage[me], &make([]int, 64)[0])
			if i%20000 == 0 {
				garbage[me] = nil
			}
		}
	default:
		light()
		if shape != "balanced" && me == 0 {
			heavy()
		}
	}
}

func step(shape string, goroutines int) {
	var group sync.WaitGroup
	done := make(chan bool, goroutines)
	for me := range goroutines {
		group.Add(1)
		go func() {
			defer group.Done()
			task(shape, me)
			done <- true
		}()
	}
	for i := 0; shape == "channel" && i < goroutines; i++ {
		<-done
	}
	group.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	shape, goroutines, steps := os.Args[1], must(strconv.Atoi(os.Args[2])), must(strconv.Atoi(os.Args[3]))
	unit = unit * 2 / steps / goroutines
	if len(os.Args) > 4 {
		must(0, pprof.StartCPUProfile(io.Discard))
	}
	must(0, trace.Start(must(os.Create("trace.out"))))
	start := time.Now()
	for range steps {
		step(shape, goroutines)
	}
	elapsed := time.Since(start)
	trace.Stop()
	fmt.Printf("{\"elapsed_seconds\": %f}\n", elapsed.Seconds())
}
