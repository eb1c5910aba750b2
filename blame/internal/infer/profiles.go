package infer

// Profiles are compared first among the threads of each rank, which makes one profile of the rank, and then among
// those.

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/cct"
)

// summary is the profile that stands for a rank: the work that sets the pace of its threads, and whatever else its
// first thread does besides waiting for them.
type summary struct {
	profile []survey.Cell
	waste   float64
	threads *balancer
}

type rank = survey.Rank[summary]

func (in *Inference) summarise(r *rank) {
	s := &r.Result
	s.profile, s.waste = r.Threads[0], 0
	if len(r.Threads) == 1 {
		return
	}
	_, weights := in.threadsOf(r.Number)
	b := s.threads.start(in.Survey, weights)
	for m, profile := range r.Threads {
		b.gather(m, profile, survey.ForTeam)
	}
	b.findPoints()
	for m, profile := range r.Threads {
		b.weigh(m, profile)
	}
	waste, late := b.judge()
	for _, m := range late {
		b.addPace(m, r.Threads[m])
	}
	*s = summary{useful(b.pace.Cells()), waste, b}
	for _, c := range r.Threads[0] {
		if !c.State.Useful() && !survey.ForThreads(c.State) {
			s.profile = append(s.profile, c)
		}
	}
}

// gatherRanks compares the threads of each rank, and finds the ranks' balance points for some waits.
func (in *Inference) gatherRanks(idle func(cct.State) bool) error {
	_, weights := in.allRanks()
	b := in.amongRanks.start(in.Survey, weights)
	in.amongRanks, in.Busy = b, make([]float64, len(in.Ranks))
	var waste float64
	err := survey.EachRank(in.Survey, nil, in.summarise, func(r *rank) {
		b.gather(r.Number, r.Result.profile, idle)
		in.Busy[r.Number] = survey.Sum(r.Result.profile, cct.State.Useful)
		waste += weights[r.Number] * r.Result.waste
	})
	b.findPoints()
	if len(in.Ranks) < len(in.Workers) {
		pace := in.Scopes.Vector()
		survey.AddTo(pace, b.mean, 1, cct.State.Useful)
		in.within.Estimate = in.NewEstimate(waste, pace, in.Mean(cct.State.Useful), in.teamSize())
		for r := range in.Ranks {
			in.within.Teams = append(in.within.Teams, in.profileTeam(r))
		}
	}
	return err
}

// notWork is what evens out the ranks' times. Waits for locks do not.
func notWork(s cct.State) bool { return !s.Useful() && s != cct.WaitLock }

func (in *Inference) teamSize() float64 { return float64(len(in.Workers)) / float64(len(in.Ranks)) }

func (in *Inference) profileTeam(number int) survey.Team {
	team, _ := in.threadsOf(number)
	again := func(use func(summary)) error {
		return survey.EachRank(in.Survey, []int{number}, in.summarise, func(r *rank) {
			if r.Result.threads != nil {
				use(r.Result)
			}
		})
	}
	team.Windows = func(visit func(*replay.Window, survey.Scales)) error {
		return again(func(s summary) { _ = s.threads.windows(visit) })
	}
	team.Pools = func() (pools []survey.Pool, err error) {
		err = again(func(s summary) { pools = s.threads.pools(s.profile) })
		return pools, err
	}
	return team
}

func (in *Inference) profileRanks() (*survey.Level, error) {
	if in.amongRanks == nil {
		if err := in.gatherRanks(notWork); err != nil {
			return nil, err
		}
	}
	b, l := in.amongRanks, in.NewLevel()
	err := survey.EachRank(in.Survey, nil, func(r *rank) {
		in.summarise(r)
		b.weigh(r.Number, r.Result.profile)
	})
	waste, late := b.judge()
	if err == nil && len(late) > 0 {
		err = survey.EachRank(in.Survey, late, in.summarise, func(r *rank) { b.addPace(r.Number, r.Result.profile) })
	}
	critical, pace, mean := b.pace.Cells(), in.Scopes.Vector(), in.Scopes.Vector()
	survey.AddTo(pace, critical, 1, cct.State.Useful)
	survey.AddTo(mean, b.mean, 1, cct.State.Useful)
	l.Estimate = in.NewEstimate(waste, pace, mean, float64(len(in.Ranks)))
	team, _ := in.allRanks()
	team.Windows, team.Pools = b.windows, func() ([]survey.Pool, error) { return b.pools(critical), nil }
	l.Teams = []survey.Team{team}
	l.Other = slices.DeleteFunc(slices.Clone(critical), func(c survey.Cell) bool { return !notWork(c.State) })
	l.Other = in.completeOther(l.Other, in.Elapsed-floats.Sum(pace)-in.within.Lock)
	return l, err
}

// completeOther makes the cells add up to the given time. What they lack was
// spent with all threads of a rank waiting for each other.
func (in *Inference) completeOther(cells []survey.Cell, total float64) []survey.Cell {
	sum, waits := survey.Sum(cells, survey.AnyState), floats.Sum(in.Mean(survey.ForTeam))
	if sum > total {
		return survey.Scale(cells, max(total, 0)/sum)
	}
	for id, states := range in.Means {
		for state, seconds := range states {
			if survey.ForTeam(cct.State(state)) && seconds > 0 {
				seconds *= (total - sum) / waits
				cells = append(cells, survey.Cell{Node: survey.Node(id), State: cct.State(state), Seconds: seconds})
			}
		}
	}
	return cells
}

// Shift returns each node's blame. Waits for threads go to the balance points of their rank, and all others to those of
// the ranks.
func Shift(s *survey.Survey) ([]float64, error) {
	in, own := &Inference{Survey: s, within: &survey.Level{}}, s.Scopes.Vector()
	if err := in.gatherRanks(cct.State.Idle); err != nil {
		return nil, err
	}
	return own, survey.EachRank(s, nil, func(r *rank) {
		_, weights := in.threadsOf(r.Number)
		r.Result.threads = r.Result.threads.start(s, weights)
		r.Result.threads.gatherAll(r.Threads)
	}, func(r *rank) {
		for _, c := range slices.Concat(r.Threads...) {
			b := in.amongRanks
			if survey.ForThreads(c.State) && len(r.Threads) > 1 {
				b = r.Result.threads
			}
			if c.State.Idle() {
				own[b.points[b.point[c.Node]].node] += c.Seconds / float64(len(s.Workers))
			}
		}
	})
}
