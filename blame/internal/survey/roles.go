package survey

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// cluster is a set of ranks, or of the threads of a lone rank, that run the same code, and so have one role.
type cluster struct {
	members       int
	workers       []int
	seconds       []float64 // for each node
	total         float64   // of seconds
	uses          []use     // for each node
	nodes         []Node    // those that it uses
	work, syncing float64   // summed over workers
	inTeam        bool      // it has a lone rank's OpenMP threads, which share their work whatever each is seen to do
}

// use says what a cluster does at a node.
type use uint8

const (
	spendsTime use = 1 << iota // that counts in its seconds
	alsoWaits
)

func (r *cluster) add(id Node, u use, seconds float64) {
	if r.uses[id] == 0 {
		r.nodes = append(r.nodes, id)
	}
	r.uses[id] |= u
	r.seconds[id] += seconds
}

// roleFinder clusters the workers during the survey.
type roleFinder struct {
	*Survey
	clusters []*cluster
	spare    *cluster // one that was absorbed, for its memory
	// length is the longest life of a worker, which does not depend on how their clocks differ.
	length float64
	// onCore is the most of that in which a worker can have done useful work.
	onCore float64
	// inOpenMP says for each node of a lone rank whether it lies in that runtime or in a parallel region.
	inOpenMP []bool
}

func (s *Survey) newRoleFinder() *roleFinder {
	c := &roleFinder{Survey: s}
	for _, w := range s.Workers {
		life := w.End.Sub(w.Start)
		c.length = max(c.length, life.Seconds())
		if s.OwnTime && !s.Stretch() {
			life -= w.Queued
		}
		c.onCore = max(c.onCore, life.Seconds())
	}
	if len(s.Ranks) == 1 {
		var entries []Node
		for id, n := range s.Scopes.Nodes {
			if n.Library.Is(rules.OpenMPLibrary) || rules.Is(n.Frame, rules.ParallelBody) {
				entries = append(entries, Node(id))
			}
		}
		c.inOpenMP = s.Scopes.Below(entries...)
	}
	return c
}

// take is a stage of the survey.
func (c *roleFinder) take(buf *plainRank) {
	workers, size := c.Ranks[buf.Number], len(buf.Threads)
	if len(c.Ranks) == 1 {
		size = 1
	}
	for i := 0; i < len(workers) && len(c.clusters) <= threshold.MostRoles; i += size {
		r := c.clusterOf(workers[i:i+size], buf.Threads[i:i+size])
		c.clusters = slices.DeleteFunc(c.clusters, func(o *cluster) bool {
			alike := r.inTeam && o.inTeam || max(r.total, o.total) < c.Period ||
				r.within(o, c.Period/2) || o.within(r, c.Period/2)
			if alike {
				o.absorb(r)
				c.spare, r = r, o
			}
			return alike
		})
		c.clusters = append(c.clusters, r)
	}
}

func (c *roleFinder) newCluster(workers []int) *cluster {
	old := c.spare
	c.spare = nil
	if old == nil {
		old = &cluster{seconds: c.Scopes.Vector(), uses: make([]use, len(c.Scopes.Nodes))}
	}
	for _, id := range old.nodes {
		old.seconds[id], old.uses[id] = 0, 0
	}
	return &cluster{members: 1, workers: slices.Clone(workers), seconds: old.seconds, uses: old.uses,
		nodes: old.nodes[:0]}
}

func (c *roleFinder) clusterOf(workers []int, profiles [][]Cell) *cluster {
	r, lone := c.newCluster(workers), len(c.Ranks) == 1
	for i, w := range workers {
		work := c.Totals[w].Sum(cct.State.Useful)
		for _, at := range profiles[i] {
			r.inTeam = r.inTeam || lone && c.inOpenMP[at.Node]
			// All roles start up and meet. Waits tell of a role only where there is little else.
			switch {
			case at.State == cct.WaitCollective || lone && (at.State == cct.WaitTeam || at.State == cct.Absent):
				r.syncing += at.Seconds
			case at.State.Useful(),
				work < threshold.Major*(c.onCore-c.Totals[w].Sum(cct.State.Suspended)) && at.State.Idle() &&
					at.Node > NoProcess && (lone || !ForThreads(at.State)):
				r.add(at.Node, spendsTime, at.Seconds)
				r.total += at.Seconds
			case at.State.Idle():
				r.add(at.Node, alsoWaits, 0)
			}
		}
		r.work += work
		r.syncing -= c.Elapsed - c.length
	}
	return r
}

// within reports whether enough of r's time is in code that o runs for more than a stray sample.
func (r *cluster) within(o *cluster, least float64) bool {
	var shared float64
	for _, id := range r.nodes {
		if o.seconds[id] > least || o.uses[id]&alsoWaits != 0 {
			shared += r.seconds[id]
			if shared/max(r.total, least) >= threshold.Marked {
				return true
			}
		}
	}
	return false
}

func (r *cluster) absorb(o *cluster) {
	for _, id := range o.nodes {
		r.add(id, o.uses[id], o.seconds[id])
	}
	r.inTeam = r.inTeam || o.inTeam
	r.members, r.workers = r.members+o.members, append(r.workers, o.workers...)
	r.total, r.work, r.syncing = r.total+o.total, r.work+o.work, r.syncing+o.syncing
}

func (c *roleFinder) roles() (roles [][]int) {
	if len(c.clusters) > threshold.MostRoles {
		return [][]int{c.Index}
	}
	for _, r := range c.realClusters() {
		slices.Sort(r.workers)
		roles = append(roles, c.InRun(r.workers))
	}
	slices.SortFunc(roles, func(x, y []int) int { return x[0] - y[0] })
	return roles
}

// realClusters dissolves the clusters that come of an imbalance and not of a role: a lone member that
// the others wait for, or members that were given no work.
func (c *roleFinder) realClusters() []*cluster {
	load := func(r *cluster) float64 { return r.work / float64(len(r.workers)) }
	largest := slices.MaxFunc(c.clusters, func(x, y *cluster) int {
		return cmp.Or(x.members-y.members, cmp.Compare(x.work, y.work))
	})
	length := c.onCore - (c.Elapsed - c.Measured)
	if largest.members == 1 || load(largest) < threshold.Major*length {
		return []*cluster{{workers: slices.Concat(c.Ranks...)}}
	}
	kept := []*cluster{largest}
	pace := load(largest)
	for _, r := range c.clusters {
		idle := r.syncing/float64(len(r.workers)) > length/2 && load(r) < threshold.Major*length
		switch {
		case r == largest:
		case idle || r.members == 1 && load(r) > (1+threshold.Major)*pace:
			largest.absorb(r)
		default:
			kept = append(kept, r)
		}
	}
	return kept
}
