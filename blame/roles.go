package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	// maxRoles is more than programs have; beyond it, differences are not roles.
	maxRoles = 8
	// inCommon is the share of a member's time, in code that a role also runs, that puts it in that role.
	inCommon = 0.2
	// hardlyWorks is the share of the time at work below which a member may be idle rather than different.
	hardlyWorks = 0.1
)

// role is a set of ranks, or of the threads of a lone rank, that run the same code.
type role struct {
	members       int
	workers       []int
	seconds       []float64 // for each node
	total         float64   // of seconds
	uses          []use     // for each node
	nodes         []nodeID  // those that it uses
	work, syncing float64   // summed over workers
}

// use says what a role does at a node.
type use uint8

const (
	spendsTime use = 1 << iota // that counts in its seconds
	alsoWaits
)

func (r *role) note(id nodeID, u use, seconds float64) {
	if r.uses[id] == 0 {
		r.nodes = append(r.nodes, id)
	}
	r.uses[id] |= u
	r.seconds[id] += seconds
}

// casting finds the roles during the survey.
type casting struct {
	*analysis
	roles []*role
	spare *role // one that was absorbed, for its memory
	// hopeless says that there are too few members for roles, or too many roles.
	hopeless bool
}

func (a *analysis) newCasting() *casting {
	return &casting{analysis: a, hopeless: len(a.ranks) == 2 || len(a.workers) < 3}
}

// take is a stage of the survey.
func (c *casting) take(d *desk) {
	workers, size := c.ranks[d.rank], len(d.threads)
	if len(c.ranks) == 1 {
		size = 1
	}
	for i := 0; i < len(workers) && !c.hopeless; i += size {
		r := c.roleOf(workers[i:i+size], d.threads[i:i+size])
		c.roles = slices.DeleteFunc(c.roles, func(o *role) bool {
			alike := max(r.total, o.total) < c.period || r.within(o, c.period/2) || o.within(r, c.period/2)
			if alike {
				o.absorb(r)
				c.spare, r = r, o
			}
			return alike
		})
		c.roles = append(c.roles, r)
		c.hopeless = len(c.roles) > maxRoles
	}
}

func (c *casting) newRole(workers []int) *role {
	old := c.spare
	c.spare = nil
	if old == nil {
		old = &role{seconds: c.scopes.vector(), uses: make([]use, len(c.scopes.nodes))}
	}
	for _, id := range old.nodes {
		old.seconds[id], old.uses[id] = 0, 0
	}
	return &role{members: 1, workers: slices.Clone(workers), seconds: old.seconds, uses: old.uses, nodes: old.nodes[:0]}
}

func (c *casting) roleOf(workers []int, profiles [][]cell) *role {
	r, lone := c.newRole(workers), len(c.ranks) == 1
	var total float64
	for i, w := range workers {
		work := c.totals[w].sum(cct.State.Useful)
		for _, at := range profiles[i] {
			// All roles start up and meet. Waits tell of a role only where there is little else.
			switch {
			case at.state == cct.WaitCollective || lone && threadStance(at.state) == atSync:
				r.syncing += at.seconds
			case at.state.Useful(),
				work < hardlyWorks*c.measured && at.state.Idle() && at.node > noProcessNode &&
					(lone || !forThreads(at.state)):
				r.note(at.node, spendsTime, at.seconds)
				total += at.seconds
			case at.state.Idle():
				r.note(at.node, alsoWaits, 0)
			}
		}
		r.work += work
	}
	r.total = total
	return r
}

// within reports whether enough of r's time is in code that o runs for more than a stray sample.
func (r *role) within(o *role, least float64) bool {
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

func (r *role) absorb(o *role) {
	for _, id := range o.nodes {
		r.note(id, o.uses[id], o.seconds[id])
	}
	r.members, r.workers = r.members+o.members, append(r.workers, o.workers...)
	r.total, r.work, r.syncing = r.total+o.total, r.work+o.work, r.syncing+o.syncing
}

func (c *casting) groups() []Group {
	if c.hopeless {
		return []Group{{Workers: c.index}}
	}
	var groups []Group
	for _, r := range c.standingRoles(c.roles) {
		slices.Sort(r.workers)
		groups = append(groups, Group{Workers: c.inRun(r.workers)})
	}
	slices.SortFunc(groups, func(x, y Group) int { return x.Workers[0] - y.Workers[0] })
	return c.named(groups)
}

// standingRoles puts back those that are a symptom and no role: a lone member that
// the others wait for, or members that were given no work.
func (a *analysis) standingRoles(roles []*role) []*role {
	load := func(r *role) float64 { return r.work / float64(len(r.workers)) }
	largest := slices.MaxFunc(roles, func(x, y *role) int {
		return cmp.Or(x.members-y.members, cmp.Compare(x.work, y.work))
	})
	if largest.members == 1 || load(largest) < hardlyWorks*a.measured {
		return []*role{{workers: slices.Concat(a.ranks...)}}
	}
	standing := []*role{largest}
	pace := load(largest)
	for _, r := range roles {
		idle := r.syncing/float64(len(r.workers)) > a.measured/2 && load(r) < hardlyWorks*a.measured
		switch {
		case r == largest:
		case idle || r.members == 1 && load(r) > (1+hardlyWorks)*pace:
			largest.absorb(r)
		default:
			standing = append(standing, r)
		}
	}
	return standing
}
