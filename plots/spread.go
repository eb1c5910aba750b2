package plots

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// maxHostWidth keeps a host's name from pushing the rest out of the legend.
	maxHostWidth = 24
	// An outlier is further from the median than outlierDeviations times the median
	// deviation, which for normal noise is 4.7 sigma: one worker in 400,000. It also
	// differs by outlierShare of the largest value, and so matters.
	outlierDeviations, outlierShare = 7, 0.05
	// minCrowd is the fewest workers among which one can be called an outlier.
	minCrowd = 8
)

// spread is a valid series, with what its plots say about it.
type spread struct {
	usualPage
	Series
	y         valueAxis
	mean, max float64
	heaviest  []int // the workers at max; none if all are
}

func newSpread(s Series) spread {
	sp := spread{Series: s, y: newValueAxis(s.Unit, s.Values), max: slices.Max(s.Values)}
	var shortfall float64 // summed instead of the values, so that rounding cannot lift the mean over max
	for i, v := range s.Values {
		shortfall += sp.max - v
		if v == sp.max {
			sp.heaviest = append(sp.heaviest, i)
		}
	}
	sp.mean = sp.max - shortfall/float64(len(s.Values))
	if len(sp.heaviest) == len(s.Values) {
		sp.heaviest = nil
	}
	return sp
}

// legend starts with the key of a worker. It names the heaviest if the plot does not.
func (s spread) legend(key func(draw.Canvas), nameHeaviest bool) []entry {
	entries := []entry{
		{key, newWorkerAxis(s.Workers).population()},
		{func(c draw.Canvas) { drawMean(c, c.Center().Y) }, "mean " + s.y.quantity(s.mean)},
	}
	if len(s.heaviest) == 0 {
		if len(s.Workers) > 1 {
			entries[1].text += " (all are equal)"
		}
		return entries
	}
	most := "max " + s.y.quantity(s.max)
	if nameHeaviest {
		most += ": " + nameOf(s.Workers, s.heaviest)
	}
	gap := "max − mean = " + s.y.quantity(s.max-s.mean)
	if s.mean > 0 {
		gap += " (" + textfmt.Percent((s.max-s.mean)/s.max) + " of max)"
	}
	return append(entries, diamondEntry(most), entry{func(c draw.Canvas) { drawGap(c, c.Min.Y, c.Max.Y) }, gap})
}

func diamondEntry(text string) entry {
	return entry{func(c draw.Canvas) { c.DrawGlyph(diamond(keyHeight/2), c.Center()) }, text}
}

// Outliers returns the indices of the values that lie far above and far below the
// rest. More than a quarter of them are no outliers, but a second kind. NaN is passed over.
func Outliers(values []float64) (above, below []int) {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) < minCrowd {
		return nil, nil
	}
	middle, reach := usual(known, outlierShare*math.Abs(slices.Max(known)))
	for i, v := range values {
		if v > middle+reach {
			above = append(above, i)
		} else if v < middle-reach {
			below = append(below, i)
		}
	}
	if 4*len(above) > len(known) {
		above = nil
	}
	if 4*len(below) > len(known) {
		below = nil
	}
	return above, below
}

// outliers words the outliers, or is "".
func (s spread) outliers() string {
	above, below := Outliers(s.Values)
	var parts []string
	if len(above) > len(s.heaviest) { // the heaviest are named already
		parts = append(parts, "Far more "+textfmt.Shorten(s.Metric, 30)+" than the rest: "+nameOf(s.Workers, above)+".")
	}
	if len(below) > 0 {
		parts = append(parts, "Far less "+textfmt.Shorten(s.Metric, 30)+" than the rest: "+nameOf(s.Workers, below)+".")
	}
	return strings.Join(parts, " ")
}

// usual returns the median, and the distance from it beyond which a value is an outlier.
func usual(values []float64, leastReach float64) (middle, reach float64) {
	middle = metrics.Median(values)
	deviations := make([]float64, len(values))
	for i, v := range values {
		deviations[i] = math.Abs(v - middle)
	}
	return middle, max(outlierDeviations*metrics.Median(deviations), leastReach)
}

// nameOf words some workers; a single one with its host, if there are others.
func nameOf(workers []cct.Worker, chosen []int) string {
	name, host := textfmt.Workers(workers, chosen), workers[chosen[0]].Host
	elsewhere := func(w cct.Worker) bool { return w.Host != host }
	if len(chosen) == 1 && host != "" && slices.ContainsFunc(workers, elsewhere) {
		name += " on " + textfmt.Shorten(host, maxHostWidth)
	}
	return name
}

// maxBins leaves each bar three points of width, and each row two of height.
const maxBins = 128

// bin is some neighbouring workers, and the one that is drawn for them all.
type bin struct{ first, last, shown int }

// binWorkers divides n workers into at most maxBins bins. A mean would
// hide the worker that matters, so each bin shows its first marked worker or else
// its most unusual: the one whose values lie furthest from the medians of all.
func binWorkers(n, width int, value func(worker, i int) float64, marked []int) (bins []bin) {
	size := 1
	for size*maxBins < n {
		size *= 2
	}
	oddity, column := make([]float64, n), make([]float64, n)
	for i := 0; i < width && size > 1; i++ {
		for w := range column {
			column[w] = value(w, i)
		}
		middle := metrics.Median(column)
		for w, v := range column {
			oddity[w] += (v - middle) * (v - middle)
		}
	}
	for first := 0; first < n; first += size {
		part := oddity[first:min(first+size, n)]
		bins = append(bins, bin{first, first + len(part) - 1, first + slices.Index(part, slices.Max(part))})
	}
	for _, w := range slices.Backward(marked) {
		bins[w/size].shown = w
	}
	return bins
}

// binNote says how many workers a bar or a row covers and what it shows of them, or is "".
func binNote(shape string, bins []bin, workers []cct.Worker, shows string) string {
	if len(bins) == len(workers) {
		return ""
	}
	return "Each " + shape + " covers " + textfmt.Count(bins[0].last+1, newWorkerAxis(workers).noun()) + " of " +
		textfmt.Decimal(float64(len(workers)), 0) + ". It shows " + shows + ", not their mean."
}
