// Package loops reads the journals of OpenMP loops: which iterations each thread
// ran and when, what is wrong with a loop, and which schedule would be better.
package loops

import "github.com/hpcimb/hpcimb/cct"

// Report describes the loops of a run.
type Report struct {
	Program string `json:"program"`
	// Loops has an entry for each loop, calling context, schedule and rank. Those
	// with the most waste and overhead come first.
	Loops    []*Loop       `json:"loops"`
	Warnings []cct.Warning `json:"warnings"`
}

// Bounds says what the iteration numbers of a loop are.
type Bounds string

// The kinds of bounds.
const (
	SourceBounds     Bounds = "source"     // values of the loop's variable
	NormalisedBounds Bounds = "normalised" // counted from 0 in steps of 1
	HiddenBounds     Bounds = "hidden"     // unknown: a chunk is all that a thread did in an instance
)

// Loop is all the instances of one loop on one rank. Times are sums over them.
type Loop struct {
	Rank    int           `json:"rank"`
	Name    string        `json:"name"`
	Path    []string      `json:"path"`
	Frames  cct.Path      `json:"-"` // those that Path names
	File    string        `json:"file,omitempty"`
	Line    int           `json:"line,omitempty"`
	Context cct.ContextID `json:"context"`
	Runtime string        `json:"runtime"` // "libgomp" or "libomp"
	// Schedule is as OMP_SCHEDULE spells it. AtRuntime says that it came from there.
	Schedule  Schedule `json:"schedule"`
	AtRuntime bool     `json:"schedule_runtime"`
	Ordered   bool     `json:"ordered"`
	Cancelled bool     `json:"cancelled"`
	Bounds    Bounds   `json:"bounds"`
	// Space is that of the instance with the most iterations, or nil if unknown.
	Space      *Space `json:"iteration_space"`
	Team       int    `json:"threads"` // the largest
	Instances  int64  `json:"instances"`
	Iterations uint64 `json:"iterations"`
	ChunkCount int64  `json:"chunks"`
	// Seconds is a thread's mean time in the loop, plus the waste: its mean wait for the last to finish.
	Seconds      float64 `json:"seconds"`
	WasteSeconds float64 `json:"waste_seconds"`
	// OverheadSeconds is a thread's mean time spent asking for chunks, and
	// ChunkOverheadSeconds the usual cost of asking once.
	OverheadSeconds      float64 `json:"overhead_seconds"`
	ChunkOverheadSeconds float64 `json:"chunk_overhead_seconds"`
	// Folded says that some chunks were kept only as totals.
	Folded  bool     `json:"folded"`
	Threads []Thread `json:"by_thread"` // by number
	// Slowest lists up to ten chunks, slowest first; none if the bounds are hidden.
	Slowest []Chunk `json:"slowest_chunks"`
	// Costs cuts the iteration space into at most MaxCosts ranges, in the loop's
	// order. It is empty if the bounds are hidden.
	Costs     []Cost      `json:"cost_by_iteration"`
	Diagnoses []Diagnosis `json:"diagnoses"`
	// WhatIf is sorted by threads, then fastest first. Best is the schedule to
	// change to with the same team, or nil if none is clearly better.
	WhatIf []Prediction `json:"what_if"`
	Best   *Prediction  `json:"best"`
	// Notes say what the figures cannot show, and how to see it.
	Notes []string `json:"notes"`
	// Chunks lists those that were not folded, by start, if Options.Chunks is set.
	Chunks []Chunk `json:"all_chunks,omitempty"`
}

// MaxCosts is about as many points as a plot has room for.
const MaxCosts = 256

// Space is the iterations First, First+Step, ..., Last.
type Space struct {
	First int64  `json:"first"`
	Last  int64  `json:"last"`
	Step  int64  `json:"step"`
	Count uint64 `json:"count"`
}

// Thread is one worker's part in a loop.
type Thread struct {
	Thread          int     `json:"thread"`
	Seconds         float64 `json:"seconds"` // in its chunks
	OverheadSeconds float64 `json:"overhead_seconds"`
	Chunks          int64   `json:"chunks"`
	Iterations      uint64  `json:"iterations"`
}

// Chunk is the iterations from First to Last, inclusive, that a thread was
// handed at once. Where bounds are hidden, Iterations, First and Last are 0.
type Chunk struct {
	First      int64  `json:"first"`
	Last       int64  `json:"last"`
	Iterations uint64 `json:"iterations"`
	Thread     int    `json:"thread"` // the worker's number within the rank, or -1 for a helper
	CPU        int    `json:"cpu"`    // at its start
	// The start and end count from the start of the run.
	StartSeconds float64 `json:"start_seconds"`
	EndSeconds   float64 `json:"end_seconds"`
	Seconds      float64 `json:"seconds"`
}

// Cost is the time of a range of iterations. A chunk's time is spread evenly over its own.
type Cost struct {
	First   int64   `json:"first"`
	Last    int64   `json:"last"`
	Seconds float64 `json:"seconds"` // in all instances
	// IterationSeconds is the mean for one iteration in one instance.
	IterationSeconds float64 `json:"iteration_seconds"`
}

// Diagnosis is one thing that is wrong with a loop.
type Diagnosis struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of diagnosis.
const (
	heavyIterations = "heavy_iterations"
	risingCost      = "rising_cost"
	fallingCost     = "falling_cost"
	fewIterations   = "too_few_iterations"
	smallChunks     = "chunks_too_small"
	largeChunks     = "chunks_too_large"
)

// Prediction is a loop's simulated time under a schedule.
type Prediction struct {
	Schedule      Schedule `json:"schedule"`
	Threads       int      `json:"threads"`
	Seconds       float64  `json:"seconds"`
	SavingSeconds float64  `json:"saving_seconds"`
	// Interpolated says that it cuts up long recorded chunks, whose iterations it takes to cost the same.
	Interpolated bool `json:"interpolated"`
	// Asked says that the schedule is one of Options.Schedules.
	Asked bool `json:"-"`
}

// Options steer Analyse.
type Options struct {
	Chunks    bool       // fill Loop.Chunks
	Brief     bool       // predict only for the recorded team
	Threads   []int      // other teams, of up to MaxThreads; without any, twice and four times the recorded one
	Schedules []Schedule // to predict, besides the usual ones
}
