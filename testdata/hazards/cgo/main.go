// A Go program that links libc, and so takes the agent in, while it profiles itself.
package main

// static void pass(void) {}
import "C"

import (
	"fmt"
	"io"
	"runtime/pprof"
	"sync"
	"time"
)

func main() {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		panic(err)
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			var kept [][]byte
			for end := time.Now().Add(200 * time.Millisecond); time.Now().Before(end); C.pass() {
				kept = append(kept[:len(kept)%64], make([]byte, 4096))
			}
		})
	}
	group.Wait()
	pprof.StopCPUProfile()
	fmt.Println("OK")
}
