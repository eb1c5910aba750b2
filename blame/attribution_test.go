package blame_test

// Which code is named for a waste.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// loads has the seconds of a heavy and of a light rank, by stack. A name with a "+" is an address in the binary before
// it, and one with a "#" is a region's.
type loads map[string][2]float64

// andSmall adds callees that are each too small for a finding, and have some excess together.
func (l loads) andSmall(caller string, excess float64) loads {
	const callees = 100
	for i := range callees {
		l[fmt.Sprint(caller, "small", i)] = [2]float64{excess / callees, 0}
	}
	return l
}

// ranks also gives both a hundred seconds of even work, and a barrier.
func (l loads) ranks() []*tp.Rank {
	ranks, threads := job(2)
	var wait int
	for _, stack := range slices.Sorted(maps.Keys(l)) {
		var frames []cct.Frame
		for name := range strings.SplitSeq(stack, ";") {
			module, _, unnamed := strings.Cut(name, "+")
			if !unnamed {
				module = "app"
			}
			frames = append(frames, in("/opt/"+module, name)...)
			if strings.HasPrefix(name, "#") {
				frames[len(frames)-1].Kind = cct.Region
			}
		}
		for r, seconds := range l[stack] {
			if ticks := int(1000 * seconds); ticks > 0 {
				threads[r].In(ticks, ranks[r].Named(0, frames...))
				wait += (1 - 2*r) * ticks
			}
		}
	}
	threads[0].Do(100_000, "even")
	threads[1].Do(100_000, "even").Do(wait, "MPI_Barrier"+forRanks)
	return ranks
}

type attributions map[string]struct {
	loads loads
	want  map[string]float64
}

func (cases attributions) check(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { requireFindings(t, c.want, verdictOn(t, profilesAlone, c.loads.ranks()...)) })
	}
}

func TestWhatGrowsAsOne(t *testing.T) {
	three := func(caller string, heavy, light float64) loads {
		return loads{caller + ";a": {heavy, light}, caller + ";b": {heavy, light}, caller + ";c": {heavy, light}}
	}
	attributions{
		"callees that are roughly alike": {loads{"main;f;a": {40, 18}, "main;f;b": {40, 20}, "main;f;c": {40, 22}},
			map[string]float64{"main;f": 30}},
		"callees that are not": {loads{"main;f;a": {20, 0}, "main;f;b": {40, 20}, "main;f;c": {100, 80}},
			map[string]float64{"main;f;a": 10, "main;f;b": 10, "main;f;c": 10}},
		"a callee that dominates": {loads{"main;f;a": {120, 60}, "main;f;b": {40, 20}, "main;f;c": {40, 20}},
			map[string]float64{"main;f;a": 30, "main;f;b": 10, "main;f;c": 10}},
		"not its wrapper": {three("main;wrapper;f", 40, 20), map[string]float64{"main;wrapper;f": 30}},
		"nor one with a loop": {three("main;wrapper;loop at a.c:1;f", 40, 20),
			map[string]float64{"main;wrapper;loop at a.c:1;f": 30}},
		"a function, not its loop": {three("main;f;loop at a.c:1", 40, 20), map[string]float64{"main;f": 30}},
		"not nearly the whole program": {three("main;run", 400, 200),
			map[string]float64{"main;run;a": 100, "main;run;b": 100, "main;run;c": 100}},
		"not a thread's routine": {three("body", 40, 20), map[string]float64{"body;a": 10, "body;b": 10, "body;c": 10}},
		"not a Fortran program": {three("main;MAIN__", 40, 20),
			map[string]float64{"main;MAIN__;a": 10, "main;MAIN__;b": 10, "main;MAIN__;c": 10}},
		"not an address above names": {three("main;lib+0x10", 40, 20),
			map[string]float64{"main;lib+0x10;a": 10, "main;lib+0x10;b": 10, "main;lib+0x10;c": 10}},
	}.check(t)
}

func TestWhereAFindingEnds(t *testing.T) {
	attributions{
		"at a function with two loops": {
			loads{"main;f;loop at a.c:1": {20, 0}, "main;f;loop at a.c:2": {40, 20}, "main;f;loop at a.c:3": {90, 70}},
			map[string]float64{"main;f": 30}},
		"at the functions that loops call": {
			loads{"main;loop at a.c:1;a": {20, 0}, "main;loop at a.c:2;b": {20, 0},
				"main;loop at a.c:3;loop at a.c:4;c": {20, 0}},
			map[string]float64{"main;loop at a.c:1;a": 10, "main;loop at a.c:2;b": 10,
				"main;loop at a.c:3;loop at a.c:4;c": 10}},
		"at a loop that dominates": {loads{"main;f;loop at a.c:1": {20, 0}},
			map[string]float64{"main;f;loop at a.c:1": 10}},
		"at a function and its callee": {loads{"main;f": {20, 0}, "main;f;g": {40, 0}},
			map[string]float64{"main;f": 10, "main;f;g": 20}},
		"not at a caller with a minor part": {loads{"main;f": {6, 0}, "main;f;g": {100, 0}},
			map[string]float64{"main;f;g": 50}},
		"above callees that are all small": {loads{}.andSmall("main;f;", 20), map[string]float64{"main;f": 10}},
		"at a name above an address":       {loads{"main;f;app+0x10": {20, 0}}, map[string]float64{"main;f": 10}},
		"at a name below addresses": {loads{"main;app+0x10;app+0x20;f": {20, 0}},
			map[string]float64{"main;app+0x10;app+0x20;f": 10}},
		"at the deepest of only addresses": {loads{"main;lib+0x10;lib+0x20": {20, 0}},
			map[string]float64{"main;lib+0x10;lib+0x20": 10}},
		"at the label of a lambda": {loads{"main;#axpy;f::operator()": {20, 0}}, map[string]float64{"main;#axpy": 10}},
		"at what that calls": {loads{"main;#axpy;f::operator();g": {20, 0}},
			map[string]float64{"main;#axpy;f::operator();g": 10}},
		"at a lambda without a label": {loads{"main;f::operator()": {20, 0}},
			map[string]float64{"main;f::operator()": 10}},
		"at a function in a region": {loads{"main;#solve;f": {20, 0}}, map[string]float64{"main;#solve;f": 10}},
	}.check(t)
}

func TestCalleesThatCancelButForNoiseAreNoCause(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(500, "main;solve").Do(300, "main;smooth;interior").Do(100, "main;smooth;boundary")
	threads[1].Do(100, "main;solve").Do(100, "main;smooth;interior").Do(270, "main;smooth;boundary").
		Do(430, "main;MPI_Barrier"+forRanks)
	requireFindings(t, map[string]float64{"main;solve": 0.2}, verdictOn(t, profilesAlone, ranks...))
}

func TestWasteThatNoCodeHasIsNoFinding(t *testing.T) {
	for _, caller := range []string{"", "main;"} {
		for excess, unplaced := range map[float64]float64{3: 0, 8: 4} {
			l := loads{caller + "solve": {500, 500}}.andSmall(caller, excess*6)
			r := verdictOn(t, profilesAlone, l.ranks()...)
			assert.Empty(t, r.Findings)
			assert.InDelta(t, unplaced*6, r.UnplacedSeconds, 1e-6)
		}
	}
}
