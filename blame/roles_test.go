package blame_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoHasARoleOfItsOwn(t *testing.T) {
	type member map[string]int // ticks by stack
	solver, reader := member{"main;solve": 1000}, member{"main;read": 500, "main;recv" + forMessage: 500}
	mixed := member{"main;solve": 100, "main;read": 900}
	for name, c := range map[string]struct {
		members []member
		groups  int
	}{
		"two codes":                              {[]member{solver, solver, reader, reader}, 2},
		"a lone helper":                          {[]member{solver, solver, reader}, 2},
		"not one of two":                         {[]member{solver, reader}, 0},
		"not one with more code":                 {[]member{solver, solver, mixed, mixed}, 0},
		"nor in the other order":                 {[]member{mixed, mixed, solver, solver}, 0},
		"not a lone late one":                    {[]member{reader, reader, solver}, 0},
		"but two":                                {[]member{reader, reader, reader, solver, solver}, 2},
		"not those without work":                 {[]member{solver, solver, {rankBarrier: 1000}}, 0},
		"nor most of them":                       {[]member{solver, {rankBarrier: 1000}, {rankBarrier: 1000}}, 0},
		"nor one that waits where the others do": {[]member{reader, reader, {"main;recv" + forMessage: 1000}}, 0},
		"a code with little to do":               {[]member{solver, solver, {"main;read": 300, rankBarrier: 700}}, 2},
	} {
		ranks, threads := job(len(c.members))
		for w, m := range c.members {
			for stack, ticks := range m {
				threads[w].Do(ticks, stack)
			}
		}
		assert.Len(t, verdictOn(t, profilesAlone, ranks...).Groups, c.groups, name)
	}
}

func TestTheThreadsOfALoneRankHaveRoles(t *testing.T) {
	for last, groups := range map[string]int{"main;write": 2, "main;listen" + forThread: 2, teamBarrier: 0} {
		rank, threads := team(3)
		rank.Fixed = true
		threads[1].Number, threads[2].Number = 1, 2
		threads[0].Do(1000, "main;solve")
		threads[1].Do(1000, "main;solve")
		threads[2].Do(80, "main;open").Do(920, last)
		assert.Len(t, verdictOn(t, profilesAlone, rank).Groups, groups, last)
	}
}

func TestAnOpenMPTeamHasOneRole(t *testing.T) {
	rank, threads := team(3)
	rank.Fixed = true
	threads[0].Do(800, "main;solve").Do(200, "main;GOMP_barrier")
	for number := 1; number < len(threads); number++ {
		threads[number].Number = number
		threads[number].Do(800, "<omp region unresolved>;kernel").Do(200, "<omp idle>")
	}
	assert.Empty(t, verdictOn(t, profilesAlone, rank).Groups)
}
