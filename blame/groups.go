package blame

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

const (
	// maxRoles is more than programs have; beyond it, differences are not roles.
	maxRoles = 8
	// inCommon is the share of a member's time, in code that a role also runs, that puts it in that role.
	inCommon = 0.2
	// hardlyWorks is the share of the time at work below which a member may be idle rather than different.
	hardlyWorks = 0.1
)

// groups returns the sets of workers to compare: the given ones, or else those found.
func (a *analysis) groups(given []Group) ([]Group, error) {
	if len(given) == 0 {
		return a.findGroups()
	}
	owners := map[int]int{}
	for g, group := range given {
		for _, w := range group.Workers {
			if other, ok := owners[w]; ok && other != g && w >= 0 && w < len(a.run.Workers) {
				return nil, fmt.Errorf("%v is in two groups; put it in one", a.run.Workers[w])
			}
			owners[w] = g
		}
	}
	groups := make([]Group, len(given)+1)
	for _, w := range a.index {
		g, ok := owners[w]
		if !ok {
			g = len(given)
		}
		groups[g].Workers = append(groups[g].Workers, w)
	}
	for g := range given {
		groups[g].Name = given[g].Name
	}
	return a.named(groups), nil
}

func (a *analysis) named(groups []Group) []Group {
	groups = slices.DeleteFunc(groups, func(g Group) bool { return len(g.Workers) == 0 })
	for g := range groups {
		if groups[g].Name == "" && len(groups) > 1 {
			groups[g].Name = human.Workers(a.run.Workers, groups[g].Workers)
		}
	}
	return groups
}

// role is a set of ranks, or of the threads of a lone rank, that run the same code.
type role struct {
	members       int
	workers       []int
	seconds       map[nodeID]float64
	total         float64         // of seconds
	waitsIn       map[nodeID]bool // where else it waits
	work, syncing float64         // summed over workers
}

func (a *analysis) roleOf(workers []int) (*role, error) {
	r := &role{members: 1, workers: slices.Clone(workers), seconds: map[nodeID]float64{}, waitsIn: map[nodeID]bool{}}
	for _, w := range workers {
		cells, err := a.cells(w)
		if err != nil {
			return nil, err
		}
		work := a.totals[w].sum(cct.State.Useful)
		for _, c := range cells {
			// All roles start up and meet. Waits tell of a role only where there is little else.
			switch {
			case c.state == cct.WaitCollective || len(a.ranks) == 1 && threadStance(c.state) == atSync:
				r.syncing += c.seconds
			case c.state.Useful(),
				work < hardlyWorks*a.elapsed && c.state.Idle() && c.node > noProcessNode && (len(a.ranks) == 1 || !forThreads(c.state)):
				r.seconds[c.node] += c.seconds
				r.total += c.seconds
			case c.state.Idle():
				r.waitsIn[c.node] = true
			}
		}
		r.work += work
	}
	return r, nil
}

// within returns the share of r's time in code that o runs for more than a stray sample.
func (r *role) within(o *role, least float64) float64 {
	var shared float64
	for id, seconds := range r.seconds {
		if o.seconds[id] > least || o.waitsIn[id] {
			shared += seconds
		}
	}
	return shared / max(r.total, least)
}

func (r *role) absorb(o *role) {
	for id, seconds := range o.seconds {
		r.seconds[id] += seconds
	}
	maps.Copy(r.waitsIn, o.waitsIn)
	r.members, r.workers = r.members+o.members, append(r.workers, o.workers...)
	r.total, r.work, r.syncing = r.total+o.total, r.work+o.work, r.syncing+o.syncing
}

func (a *analysis) findGroups() ([]Group, error) {
	all := []Group{{Workers: a.index}}
	members := a.ranks
	if len(members) == 1 {
		members = slices.Collect(slices.Chunk(members[0], 1))
	}
	if len(members) < 3 {
		return all, nil
	}
	var roles []*role
	for _, workers := range members {
		r, err := a.roleOf(workers)
		if err != nil {
			return nil, err
		}
		roles = slices.DeleteFunc(roles, func(o *role) bool {
			alike := max(r.total, o.total) < a.period || r.within(o, a.period/2) >= inCommon || o.within(r, a.period/2) >= inCommon
			if alike {
				o.absorb(r)
				r = o
			}
			return alike
		})
		if roles = append(roles, r); len(roles) > maxRoles {
			return all, nil
		}
	}
	var groups []Group
	for _, r := range a.standingRoles(roles) {
		slices.Sort(r.workers)
		groups = append(groups, Group{Workers: a.inRun(r.workers)})
	}
	slices.SortFunc(groups, func(x, y Group) int { return x.Workers[0] - y.Workers[0] })
	return a.named(groups), nil
}

// standingRoles puts back those that are a symptom and no role: a lone member that
// the others wait for, or members that were given no work.
func (a *analysis) standingRoles(roles []*role) []*role {
	load := func(r *role) float64 { return r.work / float64(len(r.workers)) }
	largest := slices.MaxFunc(roles, func(x, y *role) int { return cmp.Or(x.members-y.members, cmp.Compare(x.work, y.work)) })
	if largest.members == 1 || load(largest) < hardlyWorks*a.elapsed {
		return []*role{{workers: slices.Concat(a.ranks...)}}
	}
	standing := []*role{largest}
	pace := load(largest)
	for _, r := range roles {
		idle := r.syncing/float64(len(r.workers)) > a.elapsed/2 && load(r) < hardlyWorks*a.elapsed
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
