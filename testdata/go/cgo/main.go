// Cgo works in C under its own CPU profile, which it writes to cpu.pprof. It prints
// its environment and then its CPU time, and exits with the status 7 if given an argument.
package main

/*
#cgo CFLAGS: -O2
__attribute__((noinline)) unsigned long grind(long rounds) {
  volatile unsigned long x = 1;
  // As optimised code may, this has another use for the frame pointer.
  while (rounds--) {
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
    x = x * 31 + 1;
  }
  return x;
}
*/
import "C"

import (
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func viaC() {
	for cpuTime() < 500*time.Millisecond {
		C.grind(50000000)
	}
}

func main() {
	fmt.Println(strings.Join(os.Environ(), "\n"))
	if len(os.Args) > 1 {
		os.Exit(7)
	}
	file, err := os.Create("cpu.pprof")
	if err != nil || pprof.StartCPUProfile(file) != nil {
		os.Exit(1)
	}
	viaC()
	pprof.StopCPUProfile()
	fmt.Println(cpuTime().Seconds())
}
