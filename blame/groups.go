package blame

import (
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/internal/report/advice"
)

// groups returns the sets of workers to compare: the given ones, or else those found.
func (a *analysis) groups(given []Group, found *groupFinder) ([]Group, error) {
	if len(given) == 0 {
		return found.groups(), nil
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
			groups[g].Name = advice.Workers{All: a.run.Workers, Chosen: groups[g].Workers}.String()
		}
	}
	return groups
}
