package values

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// UnevenSteps is the code of the one warning that is about steps, not values.
const UnevenSteps = "uneven_steps"

// Mark says when a step, counted from 1, ended.
type Mark struct {
	Step uint64
	At   cct.Time
}

// Marks rise in step and never fall in time. Of many steps only some have one.
type Marks []Mark

func (m Marks) count() uint64 {
	if len(m) == 0 {
		return 0
	}
	return m[len(m)-1].Step
}

// then appends a mark, if it is of a later step.
func (m Marks) then(next Mark) Marks {
	if next.Step <= m.count() {
		return m
	}
	if len(m) > 0 {
		next.At = max(next.At, m[len(m)-1].At)
	}
	return append(m, next)
}

// pack takes a quarter of the memory, which counts with thousands of ranks.
func (m Marks) pack() (data []byte) {
	var before Mark
	for _, mark := range m {
		data = binary.AppendUvarint(binary.AppendUvarint(data, mark.Step-before.Step), uint64(mark.At-before.At))
		before = mark
	}
	return data
}

func unpack(data []byte) (m Marks) {
	var mark Mark
	for f := codec.NewFields(data); f.More(); m = append(m, mark) {
		mark = Mark{mark.Step + f.Number(), mark.At + cct.Time(f.Number())}
	}
	return m
}

// End returns when a step ended, by interpolation if it has no mark. There must be marks.
func (m Marks) End(step uint64) cct.Time {
	i := sort.Search(len(m)-1, func(i int) bool { return m[i].Step >= step })
	if i == 0 || m[i].Step <= step {
		return m[i].At
	}
	return m[i].At - cct.Time(float64(m[i].At-m[i-1].At)*float64(m[i].Step-step)/float64(m[i].Step-m[i-1].Step))
}

// done returns how many steps had ended at an instant.
func (m Marks) done(at cct.Time) uint64 {
	i := sort.Search(len(m), func(i int) bool { return m[i].At > at })
	if i == 0 || i == len(m) {
		return m[:i].count()
	}
	return m[i-1].Step + uint64(float64(m[i].Step-m[i-1].Step)*float64(at-m[i-1].At)/float64(m[i].At-m[i-1].At))
}

// delay moves each mark to the end of the same step in others, where that is later. Their clock is ahead by an offset.
func (m Marks) delay(others Marks, offset cct.Time) {
	for i := 0; i < len(m) && m[i].Step <= others.count(); i++ {
		m[i].At = max(m[i].At, others.End(m[i].Step)-offset)
	}
	for i := 1; i < len(m); i++ {
		m[i].At = max(m[i].At, m[i-1].At)
	}
}

// team is the steps of a rank, and those of its workers if each marks them all.
type team struct {
	Marks
	own map[int]Marks
}

// stepsOf joins the marks of a rank's threads. Either each of them marks every step, or
// one marks it for all, which need not always be the same, as in an OpenMP `single`.
func stepsOf(logs []*log) team {
	all, own := chains(logs)
	if len(all) == 0 {
		return team{}
	}
	longest := slices.MaxFunc(all, func(x, y Marks) int { return cmp.Compare(x.count(), y.count()) })
	if slices.ContainsFunc(all, func(m Marks) bool { return !inStep(m, longest) }) {
		return team{Marks: inTurn(all)}
	}
	t := team{slices.Clone(longest), own}
	for _, m := range all {
		t.delay(m, 0)
	}
	return t
}

// chains joins the marks of threads that follow one another in a slot. Own has each slot's first chain.
func chains(logs []*log) (all []Marks, own map[int]Marks) {
	own = map[int]Marks{}
	for first, i := 0, 0; i < len(logs); i++ {
		l := logs[i]
		if i > 0 && l.thread != logs[i-1].thread {
			first = len(all)
		}
		if len(l.marks) == 0 {
			continue
		}
		at := first + slices.IndexFunc(all[first:], func(m Marks) bool { return m[len(m)-1].At <= l.marks[0].At })
		if at < first { // helpers share a number, though they run side by side
			at, all = len(all), append(all, nil)
		}
		for before, k := all[at].count(), 0; k < len(l.marks); k++ {
			all[at] = all[at].then(Mark{before + l.marks[k].Step, l.marks[k].At})
		}
		own[l.thread] = all[first]
	}
	return all, own
}

// inStep reports whether two threads mark the same steps. A killed job may leave one with fewer.
func inStep(m, longest Marks) bool {
	if m.count() == longest.count() {
		return true
	}
	for i := 1; i < min(len(m), len(longest))-1; i++ {
		if m[i-1].At > longest[i].At || longest[i-1].At > m[i].At {
			return false
		}
	}
	return m.count()+1 >= longest.count()-longest.count()/10
}

func inTurn(all []Marks) (joined Marks) {
	const most = 4096 // which bounds the work for a large team
	marks := slices.SortedFunc(slices.Values(slices.Concat(all...)), func(x, y Mark) int {
		return cmp.Compare(x.At, y.At)
	})
	for i, m := range marks {
		if i%(len(marks)/most+1) != 0 && i < len(marks)-1 {
			continue
		}
		m.Step = 0
		for _, own := range all {
			m.Step += own.done(m.At)
		}
		joined = joined.then(m)
	}
	return joined
}

// agreeOnSteps goes by the commonest number of steps, and warns of others.
func (s *Set) agreeOnSteps() {
	const listed = 3
	with := map[uint64][]int{}
	for _, number := range slices.Sorted(maps.Keys(s.ranks)) {
		with[s.ranks[number].steps] = append(with[s.ranks[number].steps], number)
	}
	counts := slices.SortedFunc(maps.Keys(with), func(x, y uint64) int {
		return cmp.Or(cmp.Compare(min(y, 1), min(x, 1)), len(with[y])-len(with[x]), cmp.Compare(y, x))
	})
	if len(counts) == 0 || counts[0] == 0 {
		return
	}
	s.steps, s.pacers = counts[0], with[counts[0]]
	if len(counts) == 1 {
		return
	}
	var parts []string
	for _, count := range counts[:min(len(counts), listed)] {
		parts = append(parts, textfmt.Decimal(float64(count), 0)+" on "+textfmt.Numbers("rank", with[count], 0))
	}
	if len(counts) > listed {
		parts = append(parts, "and others")
	}
	s.Warnings = append(s.Warnings, cct.Warning{Code: UnevenSteps, Message: fmt.Sprintf(
		"the ranks marked different numbers of steps (%s), and the first of these is shown; "+
			"call hpcimb_step equally often on every rank",
		strings.Join(parts, "; "))})
}

// Steps returns the number of steps that most ranks marked, or 0.
func (s *Set) Steps() uint64 { return s.steps }

// Ends returns when the last rank ended each step, given by how much each one's clock is ahead.
func (s *Set) Ends(offset func(rank int) cct.Time) (ends Marks) {
	for _, number := range s.pacers {
		marks, ahead := unpack(s.ranks[number].marks), offset(number)
		if ends != nil {
			ends.delay(marks, ahead)
			continue
		}
		for _, m := range marks {
			ends = append(ends, Mark{m.Step, m.At - ahead})
		}
	}
	return ends
}
