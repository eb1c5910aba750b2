// Package inherit starts programs with what this process was started with, as if it had not been in between.
//
// The Go runtime changes much of that before main: it handles signals that were ignored, unblocks others, opens
// the standard descriptors, raises the limit on open files, and drops a variable's second setting. A command
// that has seen the original, through package startup, gives it to [Adopt]. Without that, as in a program that
// imports the sampler, children are started as package os starts them.
package inherit

import (
	"os"
	"slices"
	"syscall"
)

// LastSignal is the highest signal number of Linux.
const LastSignal = 64

// Signals is a set in the kernel's form, in which signal n is bit n-1.
type Signals uint64

// Has reports whether a signal is in the set.
//
//go:nosplit
//go:norace
func (s Signals) Has(number syscall.Signal) bool { return s>>(uint(number)-1)&1 != 0 }

// State is the part of what a process inherits that Go, or a fork, would not hand on.
type State struct {
	Ignored, Blocked Signals
	Pending          [LastSignal + 1]uint32 // how many of each signal
	Closed           [3]bool                // standard input, output and error
	Timers           [3][4]int64            // a struct itimerval for real, virtual and profiling time
	OpenFiles        [2]uint64              // the soft and the hard limit
	ParentDeath      syscall.Signal
	Subreaper        bool
	Env              []string
}

// original is nil unless Adopt was called.
var original *State

// Adopt says what this process was started with. It must be called before main, if at all.
func Adopt(s State) { original = &s }

// Exact reports whether Adopt was called.
func Exact() bool { return original != nil }

// Environ returns a copy of the environment, with its order and duplicates.
func Environ() []string {
	if original == nil {
		return os.Environ()
	}
	return slices.Clone(original.Env)
}

// Command is a program to start.
type Command struct {
	Path      string
	Args, Env []string
	// Files replace standard input, output and error. Where one is nil, the program gets this process's own.
	Files [3]*os.File
	// NewGroup gives the program a process group of its own, where there are groups.
	NewGroup bool
	// ParentDeath, unless 0, is sent to the program on Linux when the thread that started it ends.
	ParentDeath syscall.Signal
}

// startByGo starts a program without the original state.
func (c Command) startByGo() (*os.Process, error) {
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	for i, file := range c.Files {
		if file != nil {
			files[i] = file
		}
	}
	return os.StartProcess(c.Path, c.Args, &os.ProcAttr{Env: c.Env, Files: files, Sys: c.attributes()})
}
