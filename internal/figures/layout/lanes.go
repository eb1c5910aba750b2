package layout

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/plots"
)

const (
	// mostColumns makes the narrowest box a little over a point wide.
	mostColumns = 320
	// mostCells bounds the boxes of all threads together, to about twice this.
	mostCells = 10_000
	// heightSteps is how finely the height of gathered spans is told apart.
	heightSteps = 10
)

// span is something that ran in a row.
type span struct {
	Window
	group group
	busy  float64 // the share of its length that it ran for
	id    int     // for the row's describe
}

// row draws spans between two heights. Those that are shorter than a column are
// gathered into blocks, as high as the share of the time that they fill.
type row struct {
	top, bottom float64
	describe    func(id int) (label string, hint Hint)
	// gathered gives the look of so many spans, most of whose time is in one group.
	gathered func(count int, w Window, most group) (group, Hint)
}

// block is the short spans that start in some columns.
type block struct {
	Window
	count   int
	only    span // if the count is 1
	busy    float64
	byGroup map[group]float64
}

// columnFor returns the length below which the spans of so many threads are gathered.
func (p *Picture) columnFor(threads int) float64 {
	return p.view().length() / float64(min(mostColumns, max(mostCells/max(threads, 1), 20)))
}

// drawRow reports whether any block is lower than the row.
func (p *Picture) drawRow(r row, spans []span, column float64) (lowered bool) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.To < p.X.Min || s.From > p.X.Max })
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.From, b.From) })
	single := func(s span) {
		label, hint := r.describe(s.id)
		p.add(s.group, plots.Shape{X0: s.From, X1: s.To, Y0: r.level(s.busy), Y1: r.bottom, Label: label}, hint)
	}
	var blocks []*block
	open := false // whether the last block may take more
	for _, s := range spans {
		if s.length() >= column {
			single(s)
			open = false
			continue
		}
		if !open || s.From >= blocks[len(blocks)-1].From+column {
			blocks, open = append(blocks, &block{Window: s.Window, only: s, byGroup: map[group]float64{}}), true
		}
		b := blocks[len(blocks)-1]
		b.To, b.count, b.busy = max(b.To, s.To), b.count+1, b.busy+s.busy*s.length()
		b.byGroup[s.group] += s.busy * s.length()
	}
	for _, b := range joinAlike(blocks, column) {
		if b.count == 1 {
			single(b.only)
			continue
		}
		g, hint := r.gathered(b.count, b.Window, b.most())
		p.add(p.seamless(g), plots.Shape{X0: b.From, X1: b.To, Y0: r.level(b.share()), Y1: r.bottom}, hint)
		lowered = lowered || b.share() < 1
	}
	return lowered
}

// drawProfile is drawRow for the spans of several threads, which overlap. It gathers them all.
func (p *Picture) drawProfile(r row, spans []span, threads int) {
	column := p.columnFor(1)
	blocks := make([]*block, mostColumns)
	for _, s := range spans {
		from, to := max((s.From-p.X.Min)/column, 0), min((s.To-p.X.Min)/column, mostColumns)
		for at := math.Floor(from); at < to && from < to; at++ {
			if blocks[int(at)] == nil {
				blocks[int(at)] = &block{Window: Window{p.X.Min + at*column, p.X.Min + (at+1)*column}, count: 2,
					only: s, byGroup: map[group]float64{}}
			}
			b, busy := blocks[int(at)], s.busy*(min(to, at+1)-max(from, at))*column/float64(threads)
			b.busy += busy
			b.byGroup[s.group] += busy
		}
	}
	for _, b := range joinAlike(slices.DeleteFunc(blocks, func(b *block) bool { return b == nil }), column) {
		g, hint := r.gathered(0, b.Window, b.most())
		p.add(p.seamless(g), plots.Shape{X0: b.From, X1: b.To, Y0: r.level(b.share()), Y1: r.bottom}, hint)
	}
}

// level returns the top of a box that fills a share of the row. The least still shows.
func (r row) level(share float64) float64 {
	return r.bottom + (r.top-r.bottom)*min(1, max(share, 1.0/heightSteps))
}

// share is rounded, so that blocks that look alike can be joined.
func (b *block) share() float64 {
	if b.length() == 0 {
		return 1
	}
	return min(1, math.Round(b.busy/b.length()*heightSteps)/heightSteps)
}

func (b *block) most() group {
	most := b.only.group
	for g, time := range b.byGroup {
		if cmp.Or(cmp.Compare(time, b.byGroup[most]), cmp.Compare(most, g)) > 0 {
			most = g
		}
	}
	return most
}

func joinAlike(blocks []*block, column float64) []*block {
	joined := blocks[:0]
	for _, b := range blocks {
		if len(joined) > 0 {
			last := joined[len(joined)-1]
			if last.count > 1 && b.count > 1 && b.From-last.To < column/4 && last.share() == b.share() &&
				last.most() == b.most() {
				last.To, last.count, last.busy = max(last.To, b.To), last.count+b.count, last.busy+b.busy
				continue
			}
		}
		joined = append(joined, b)
	}
	return joined
}
