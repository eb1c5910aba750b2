package counters

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// tally gathers one counter, owner by owner.
type tally struct {
	Counter
	values  metrics.Accumulator
	samples int
	sketch  sketch
	seen    bool               // some owner has values
	lacking map[string][]Owner // by reason
}

// noteLack records whether an owner has values, and why any are missing.
func (t *tally) noteLack(owner Owner, r *record, has bool) {
	t.seen = t.seen || has
	switch {
	case t.source != noSource && r.errors[t.source] != 0:
		reason := t.source.reason(r.errors[t.source])
		t.lacking[reason] = append(t.lacking[reason], owner)
	case !has:
		const reason = "no reading was recorded in this time"
		t.lacking[reason] = append(t.lacking[reason], owner)
	}
}

// add reports whether the owner has the maximum so far.
func (t *tally) add(owner Owner, s series, samples int) (top bool) {
	var own metrics.Accumulator
	before := t.values.Max
	for _, step := range s {
		own.Add(step.value, step.to-step.from)
		t.values.Add(step.value, step.to-step.from)
	}
	top = len(t.Owners) == 0 || own.Max > before
	if top {
		t.Heaviest = owner
	}
	t.samples += samples
	t.Owners = append(t.Owners, Share{owner, statsOf(t.Kind, own, samples)})
	return top
}

func (t *tally) finish() *Counter {
	c := t.Counter
	c.Stats = statsOf(t.Kind, t.values, t.samples)
	if t.sketch.sum != nil {
		c.Curves = t.sketch.curves(&c)
	}
	slices.SortStableFunc(c.Owners, func(a, b Share) int { return a.compare(b.Owner) })
	return &c
}

// compare orders owners of one scope.
func (o Owner) compare(other Owner) int {
	number := func(n *int) int { return *cmp.Or(n, new(0)) }
	return cmp.Or(number(o.Rank)-number(other.Rank), number(o.Thread)-number(other.Thread),
		cmp.Compare(o.Host, other.Host))
}

// wordOwners names some owners of one scope, briefly.
func wordOwners(owners []Owner) string {
	slices.SortFunc(owners, Owner.compare)
	switch first := owners[0]; {
	case len(owners) == 1:
		return first.String()
	case first.Rank == nil:
		return textfmt.Count(len(owners), "host") + ", such as " + first.Host
	case first.Thread != nil:
		return textfmt.Count(len(owners), "worker") + ", such as " + first.String()
	}
	ranks := make([]int, len(owners))
	for i, o := range owners {
		ranks[i] = *o.Rank
	}
	return textfmt.Numbers("rank", ranks, 0)
}
