//go:build ignore

// A Go library for host.c, whose runtime takes signals on whatever alternate stack the kernel tells it of.
package main

import "C"

import (
	"runtime"
	"time"
)

func recovers() (count C.int) {
	defer func() {
		if recover() != nil {
			count = 1
		}
	}()
	var nowhere *C.int
	return *nowhere
}

//export sum
func sum() (total C.int) {
	for range 20 {
		go runtime.GC() // which stops the others by a signal
		for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
			runtime.KeepAlive(start)
		}
		total += recovers()
	}
	return total
}

func main() {}
