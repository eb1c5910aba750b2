package loops

import (
	"cmp"
	"math"
	"slices"
)

// profile is the cost of the iterations of one instance, or of the mean of `weight` of them.
type profile struct {
	first, step uint64
	spans       []span // in order
	weight      float64
	team        int
	// blurred says that its spans are finer than the chunks that they came from.
	blurred bool
}

// span is the iterations from `from` to before `to`, counted from 0.
type span struct {
	from, to uint64
	seconds  float64
}

func (s span) each() float64 { return s.seconds / float64(s.to-s.from) }

func (p *profile) work() (sum float64) {
	for _, s := range p.spans {
		sum += s.seconds
	}
	return sum
}

// profiles sets the loop's time and waste. It returns a profile for each instance
// that was journalled whole, and one for all the others.
func (r *record) profiles(l *Loop) (list []profile) {
	rest := map[int]*Thread{}
	for _, t := range l.Threads {
		rest[t.Thread] = &t
	}
	instances, space := float64(r.led), r.space
	for _, in := range r.instances {
		if !in.whole() {
			continue
		}
		mean, waste := in.time()
		l.Seconds, l.WasteSeconds = l.Seconds+mean+waste, l.WasteSeconds+waste
		instances, space = instances-1, space-float64(in.visits[0].count)
		list = append(list, in.profile(rest))
	}
	if !r.folded && len(list) == len(r.instances) {
		return list
	}
	var busy, sum, most float64
	var chunks int64
	for _, t := range l.Threads {
		t = *rest[t.Thread]
		time := max(t.Seconds+t.OverheadSeconds, 0)
		busy, sum, most, chunks = busy+max(t.Seconds, 0), sum+time, max(most, time), chunks+t.Chunks
	}
	mean := sum / float64(l.Team)
	if len(l.Threads) > l.Team { // several teams, whose members cannot be told apart
		most = mean
	}
	l.Seconds, l.WasteSeconds = l.Seconds+max(most, mean), l.WasteSeconds+max(most-mean, 0)
	if r.folded && instances >= 1 && space >= instances {
		p := r.meanProfile(min(uint64(space/instances+0.5), r.count), busy/instances)
		p.weight, p.blurred = instances, float64(chunks) < min(space, instances*totalBins)
		list = append(list, p)
	}
	return list
}

// profile also takes the instance's times from those of its threads.
func (in *instance) profile(threads map[int]*Thread) profile {
	p := profile{first: in.visits[0].first, step: in.visits[0].step, weight: 1, team: len(in.visits)}
	for _, v := range in.visits {
		t := threads[v.thread]
		for _, c := range v.pieces {
			t.Seconds, t.OverheadSeconds, t.Chunks = t.Seconds-seconds(c.length),
				t.OverheadSeconds-seconds(c.overhead), t.Chunks-1
			if c.size > 0 {
				p.spans = append(p.spans, span{c.index, c.index + c.size, seconds(c.length)})
			}
		}
	}
	slices.SortFunc(p.spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return p
}

// meanProfile spreads work over so many iterations, in the shape of the totals' bins.
func (r *record) meanProfile(count uint64, work float64) profile {
	p, parts := profile{first: r.first, step: r.step, team: r.team}, min(count, totalBins)
	var sum float64
	for _, s := range r.bins {
		sum += s
	}
	for i := uint64(0); i < parts && sum > 0; i++ {
		s := span{from: share(count, i, parts), to: share(count, i+1, parts)}
		from, to := float64(s.from)/float64(count)*totalBins, float64(s.to)/float64(count)*totalBins
		for bin := int(from); bin < totalBins && float64(bin) < to; bin++ {
			s.seconds += r.bins[bin] / sum * work * (min(to, float64(bin+1)) - max(from, float64(bin)))
		}
		p.spans = append(p.spans, s)
	}
	return p
}

// share returns count*i/parts, without overflow.
func share(count, i, parts uint64) uint64 { return count/parts*i + count%parts*i/parts }

// costs adds up the profiles by the value of the loop's variable, since instances may differ in their bounds.
func (r *record) costs(profiles []profile) []Cost {
	// place counts in steps of the longest instance, from its start.
	place := func(p *profile, index uint64) float64 {
		return (float64(int64(p.first-r.first)) + float64(index)*float64(int64(p.step))) / float64(int64(r.step))
	}
	low, high := 0.0, float64(r.count)
	for _, p := range profiles {
		if n := len(p.spans); n > 0 && p.step == r.step {
			low, high = min(low, math.Floor(place(&p, 0))), max(high, math.Ceil(place(&p, p.spans[n-1].to)))
		}
	}
	width := math.Ceil((high - low) / MaxCosts)
	costs := make([]Cost, min(int(math.Ceil((high-low)/width)), MaxCosts))
	iterations := make([]float64, len(costs))
	for _, p := range profiles {
		for _, s := range p.spans {
			from, to := (place(&p, s.from)-low)/width, (place(&p, s.to)-low)/width
			for i := int(min(max(from, 0), MaxCosts)); i < len(costs) && float64(i) < to && from < to; i++ {
				part := p.weight * (min(to, float64(i+1)) - max(from, float64(i))) / (to - from)
				costs[i].Seconds += part * s.seconds
				iterations[i] += part * float64(s.to-s.from)
			}
		}
	}
	ran := costs[:0]
	for i, c := range costs {
		if from := low + float64(i)*width; iterations[i] > 0 {
			c.First, c.Last = r.values(r.first+uint64(int64(from))*r.step, r.step, uint64(min(width, high-from)))
			c.IterationSeconds = c.Seconds / iterations[i]
			ran = append(ran, c)
		}
	}
	return ran
}
