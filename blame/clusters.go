package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	// maxClusters is more than programs have; beyond it, differences are not roles.
	maxClusters = 8
	// inCommon is the share of a member's time, in code that a cluster also runs, that puts it in that one.
	inCommon = 0.2
	// hardlyWorks is the share of the time at work below which a member may be idle rather than different.
	hardlyWorks = 0.1
)

// cluster is a set of ranks, or of the threads of a lone rank, that run the same code, and so have one role.
type cluster struct {
	members       int
	workers       []int
	seconds       []float64 // for each node
	total         float64   // of seconds
	uses          []use     // for each node
	nodes         []nodeID  // those that it uses
	work, syncing float64   // summed over workers
}

// use says what a cluster does at a node.
type use uint8

const (
	spendsTime use = 1 << iota // that counts in its seconds
	alsoWaits
)

func (r *cluster) add(id nodeID, u use, seconds float64) {
	if r.uses[id] == 0 {
		r.nodes = append(r.nodes, id)
	}
	r.uses[id] |= u
	r.seconds[id] += seconds
}

// groupFinder clusters the workers during the survey.
type groupFinder struct {
	*analysis
	clusters []*cluster
	spare    *cluster // one that was absorbed, for its memory
	// givenUp says that there are too few members for roles, or too many roles.
	givenUp bool
}

func (a *analysis) newGroupFinder() *groupFinder {
	return &groupFinder{analysis: a, givenUp: len(a.ranks) == 2 || len(a.workers) < 3}
}

// take is a stage of the survey.
func (c *groupFinder) take(buf *rankBuffer) {
	workers, size := c.ranks[buf.rank], len(buf.threads)
	if len(c.ranks) == 1 {
		size = 1
	}
	for i := 0; i < len(workers) && !c.givenUp; i += size {
		r := c.clusterOf(workers[i:i+size], buf.threads[i:i+size])
		c.clusters = slices.DeleteFunc(c.clusters, func(o *cluster) bool {
			alike := max(r.total, o.total) < c.period || r.within(o, c.period/2) || o.within(r, c.period/2)
			if alike {
				o.absorb(r)
				c.spare, r = r, o
			}
			return alike
		})
		c.clusters = append(c.clusters, r)
		c.givenUp = len(c.clusters) > maxClusters
	}
}

func (c *groupFinder) newCluster(workers []int) *cluster {
	old := c.spare
	c.spare = nil
	if old == nil {
		old = &cluster{seconds: c.scopes.vector(), uses: make([]use, len(c.scopes.nodes))}
	}
	for _, id := range old.nodes {
		old.seconds[id], old.uses[id] = 0, 0
	}
	return &cluster{members: 1, workers: slices.Clone(workers), seconds: old.seconds, uses: old.uses,
		nodes: old.nodes[:0]}
}

func (c *groupFinder) clusterOf(workers []int, profiles [][]cell) *cluster {
	r, lone := c.newCluster(workers), len(c.ranks) == 1
	var total float64
	for i, w := range workers {
		work := c.totals[w].sum(cct.State.Useful)
		for _, at := range profiles[i] {
			// All roles start up and meet. Waits tell of a role only where there is little else.
			switch {
			case at.state == cct.WaitCollective || lone && threadWaitKind(at.state) == atSync:
				r.syncing += at.seconds
			case at.state.Useful(),
				work < hardlyWorks*c.measured && at.state.Idle() && at.node > noProcessNode &&
					(lone || !forThreads(at.state)):
				r.add(at.node, spendsTime, at.seconds)
				total += at.seconds
			case at.state.Idle():
				r.add(at.node, alsoWaits, 0)
			}
		}
		r.work += work
	}
	r.total = total
	return r
}

// within reports whether enough of r's time is in code that o runs for more than a stray sample.
func (r *cluster) within(o *cluster, least float64) bool {
	var shared float64
	for _, id := range r.nodes {
		if o.seconds[id] > least || o.uses[id]&alsoWaits != 0 {
			shared += r.seconds[id]
			if shared/max(r.total, least) >= inCommon {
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
	r.members, r.workers = r.members+o.members, append(r.workers, o.workers...)
	r.total, r.work, r.syncing = r.total+o.total, r.work+o.work, r.syncing+o.syncing
}

func (c *groupFinder) groups() []Group {
	if c.givenUp {
		return []Group{{Workers: c.index}}
	}
	var groups []Group
	for _, r := range c.realClusters(c.clusters) {
		slices.Sort(r.workers)
		groups = append(groups, Group{Workers: c.inRun(r.workers)})
	}
	slices.SortFunc(groups, func(x, y Group) int { return x.Workers[0] - y.Workers[0] })
	return c.named(groups)
}

// realClusters dissolves the clusters that come of an imbalance and not of a role: a lone member that
// the others wait for, or members that were given no work.
func (a *analysis) realClusters(clusters []*cluster) []*cluster {
	load := func(r *cluster) float64 { return r.work / float64(len(r.workers)) }
	largest := slices.MaxFunc(clusters, func(x, y *cluster) int {
		return cmp.Or(x.members-y.members, cmp.Compare(x.work, y.work))
	})
	if largest.members == 1 || load(largest) < hardlyWorks*a.measured {
		return []*cluster{{workers: slices.Concat(a.ranks...)}}
	}
	kept := []*cluster{largest}
	pace := load(largest)
	for _, r := range clusters {
		idle := r.syncing/float64(len(r.workers)) > a.measured/2 && load(r) < hardlyWorks*a.measured
		switch {
		case r == largest:
		case idle || r.members == 1 && load(r) > (1+hardlyWorks)*pace:
			largest.absorb(r)
		default:
			kept = append(kept, r)
		}
	}
	return kept
}
