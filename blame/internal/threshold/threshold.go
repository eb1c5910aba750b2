// Package threshold holds the one test of significance, and every number by which a verdict decides anything.
package threshold

import (
	"math"
	"time"
)

// Significant reports whether an excess is beyond its noise. The largest of many noisy values stands out by chance,
// the more so the more candidates there are.
func Significant(excess, variance float64, candidates int) bool {
	return excess > Chance(variance, candidates)
}

// Chance returns the largest excess that is not significant.
func Chance(variance float64, candidates int) float64 {
	return (2 + math.Sqrt(math.Log(float64(candidates)))) * math.Sqrt(variance)
}

// Margin returns the half-width of a 95% interval.
func Margin(variance float64) float64 { return z * math.Sqrt(variance) }

// Variance is the inverse of [Margin].
func Variance(margin float64) float64 { return margin * margin / (z * z) }

// z is the normal distribution's 97.5% quantile.
const z = 1.96

// The survey.
const (
	// StraySamples is the number of samples up to which time in one place may be an accident.
	StraySamples = 2
	// SlightlyThreaded is the share of a worker's time under a thread's routine below which it is a first thread.
	SlightlyThreaded = 0.05
	// LeastFromMain is the share of another thread's time in a function that the first must spend there, for a graft.
	LeastFromMain = 0.02
	// MostRoles is more than programs have; beyond it, differences are not roles.
	MostRoles = 8
	// InCommon is the share of a member's time, in code that a role also runs, that gives it that role.
	InCommon = 0.2
	// HardlyWorks is the share of the time at work below which a member may be idle rather than different.
	HardlyWorks = 0.1
)

// Shares that recur.
const (
	// Finding is the share of the run below which nothing is worth a finding.
	Finding = 0.01
	// Major is the share of the waste with which a function is a cause in its own right.
	Major = 0.1
	// Most of something is enough to stand for it.
	Most = 0.75
	// NearlyAll of something leaves too little for the rest to matter.
	NearlyAll = 0.9
)

// Attribution.
const (
	// Likeness is the part of an excess by which proportions may differ, beyond their noise, and still be alike.
	Likeness = 0.15
)

// Inference from profiles.
const (
	// BalancedSlack is the share of a balance point's time by which workers may differ there, beyond their noise.
	BalancedSlack = 0.02
	// BalancedAtMost is the share by which they may differ at all, for a few samples are all noise.
	BalancedAtMost = 0.25
)

// Inference from traces.
const (
	// Surplus is the share of the profiles' waste by which traces must exceed it, to be used in their place.
	Surplus = 0.05
	// Agreement is the share of the waste within which traces confirm the profiles, and narrow their error.
	Agreement = 0.1
	// ResolutionWindow is the least number of instants over which it is judged whether waits outlast samples.
	ResolutionWindow = 256
	// Lasting is the correlation from one instant to the next above which they do. Steps shorter than a sample give 0,
	// and waits of two samples in steps of ten give 0.37.
	Lasting = 0.2
	// InTurn is the ratio of waits for a peer to waits for the team, from which members work in turn.
	InTurn = 1.0 / 3
	// UnalignedError is the part of a sample by which choosing the latest member errs across ticks, from simulation.
	UnalignedError = 0.1

	// LockOverlap is the share of instants at which code may be seen on two threads and still count as locked:
	// samples are some microseconds apart.
	LockOverlap = 0.05
	// HolderSeen is the share of the waits for locks at which a holder must be seen at work.
	HolderSeen = 1.0 / 3
	// FewInStep is the most threads that can keep out of each other's way by falling into step.
	FewInStep = 4
	// OftenBeside is the share of its instants at which code must run beside other code, not to share its lock.
	OftenBeside = 0.25
)

// The ticks and clocks of sampled traces.
const (
	// TimingSpans is how many spans of each trace are read to measure them.
	TimingSpans = 2000
	// TickSamples is the number of spans up to which a trace says nothing of its tick.
	TickSamples = 8
	// TickSteadiness is the least length of the mean of its sample times, on a unit circle of one period.
	TickSteadiness = 0.4
	// SameTick is the part of a period within which samples are taken together.
	SameTick = 0.1
	// MostSkew is the most by which clocks are taken to differ.
	MostSkew = 500 * time.Millisecond
	// InitSpread is how far apart ranks may leave MPI_Init. Where that is seen, it bounds the search.
	InitSpread = 20 * time.Millisecond
	// A lag between two hosts must match LagMatches of their collective waits, and LagShare of them, since a few fit
	// any. One that has LagNearly of the best score is as good.
	LagMatches, LagShare, LagNearly = 6, 0.4, 0.7
)

// Findings and warnings.
const (
	// OtherWaiting is the share of the run below which other waiting is left out.
	OtherWaiting = 0.002
	// Notable is the share of the run from which a disturbance is worth a warning.
	Notable = 0.03
	// Serial is the share of some code's work that one worker must have for it to be serial.
	Serial = 0.97
	// Rotating is the share of the imbalance in steps with a new late worker, from which it rotates.
	Rotating = 0.3
	// Drift is the change in two workers' difference, as a share of their sum, from which an imbalance drifts.
	Drift = 0.2
	// MinorWaiter and MinorSite are the shares of the longest wait below which a worker or a site is not named.
	MinorWaiter, MinorSite = 0.05, 0.2
)

// Recorded waits.
const (
	// Late is the share of a phase's mean work by which a member must differ from it, for its samples to be kept apart.
	Late = 0.01
	// Unlike is how many times as much of its time a stretch between two windows must waste, to be judged by itself.
	Unlike = 2
	// ReplayError is the share of the waste by which a replay may be off, from simulation: balance changes what
	// messages cost. ClockError is the share of the run that is added for the estimates of clocks and of own time.
	ReplayError, ClockError = 0.03, 0.001
)
