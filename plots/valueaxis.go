package plots

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	// maxValueSteps keeps grid lines few enough to stay in the background.
	maxValueSteps = 7
	// headroom is the share of the values' range that stays free above them,
	// for a line of text.
	headroom = 0.13
	// Numbers outside this range are shorter with an exponent.
	minPlain, maxPlain = 1e-6, 1e12
)

// valueAxis measures a quantity. Its positions are in the unit of the input.
type valueAxis struct {
	min, max float64
	step     float64 // between ticks
	unit     string  // as shown
	factor   float64 // from the unit of the input to the one shown
}

// newValueAxis returns a vertical axis. It always includes zero, so that a small
// imbalance looks small.
func newValueAxis(unit string, values []float64) valueAxis {
	low, high := min(0, slices.Min(values)), max(0, slices.Max(values))
	if high-low < 1/maxMagnitude {
		high = 1
	}
	a := newRange(unit, low, high)
	a.max += headroom * (high - low)
	a.step = roundStep((a.max - a.min) / maxValueSteps)
	if unit == "" && whole(values) {
		a.step = max(a.step, 1)
	}
	a.min = math.Floor(a.min/a.step) * a.step
	return a
}

func whole(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) })
}

// newRange returns an axis from low to high, which must be greater.
func newRange(unit string, low, high float64) valueAxis {
	a := valueAxis{min: low, max: high, step: roundStep((high - low) / 10), unit: unit, factor: 1}
	if unit == "s" {
		// A tenth of a unit still reads well: 0.4 s rather than 400 ms.
		for _, smaller := range [...]string{"ms", "µs", "ns"} {
			if max(high, -low)*a.factor < 0.1 {
				a.unit, a.factor = smaller, a.factor*1000
			}
		}
	}
	if unit == "bytes" {
		for _, larger := range [...]string{"kB", "MB", "GB", "TB"} {
			if max(high, -low)*a.factor >= 1000 {
				a.unit, a.factor = larger, a.factor/1000
			}
		}
	}
	return a
}

func (a valueAxis) vertical(name string) axis {
	return axis{a.min, a.max, a.label(name), func(vg.Length) plot.ConstantTicks { return a.ticks() }}
}

// horizontal takes larger steps until the numbers have room side by side.
func (a valueAxis) horizontal(name string) axis {
	return axis{a.min, a.max, a.label(name), func(length vg.Length) plot.ConstantTicks {
		crowded := func(t plot.Tick) bool {
			return regular(smallSize, ink).Width(t.Label)+tickGap > length*vg.Length(a.step/(a.max-a.min))
		}
		for slices.ContainsFunc(a.ticks(), crowded) {
			a.step = roundStep(1.5 * a.step)
		}
		return a.ticks()
	}}
}

// roundStep returns 1, 2 or 5 times a power of ten, and no less than least.
func roundStep(least float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, multiple := range [...]float64{1, 2, 5} {
		if multiple*power >= least {
			return multiple * power
		}
	}
	return 10 * power
}

func (a valueAxis) ticks() plot.ConstantTicks {
	shown := a.step * a.factor
	// The half keeps a step just under a power of ten from gaining a decimal.
	decimals := max(0, -int(math.Floor(math.Log10(1.5*shown))))
	var ticks plot.ConstantTicks
	const slack = 1e-9 // of a step, for rounding
	for n := int64(math.Ceil(a.min/a.step - slack)); float64(n) <= a.max/a.step+slack; n++ {
		label := textfmt.Decimal(float64(n)*shown, decimals)
		if n == 0 || !plain(shown) {
			label = strconv.FormatFloat(float64(n)*shown, 'g', 3, 64)
		}
		ticks = append(ticks, plot.Tick{Value: float64(n) * a.step, Label: label})
	}
	return ticks
}

func plain(v float64) bool { return v == 0 || math.Abs(v) >= minPlain && math.Abs(v) < maxPlain }

// quantity words a value in the unit of the axis.
func (a valueAxis) quantity(v float64) string {
	v *= a.factor
	number := textfmt.Significant(v)
	switch {
	case !plain(v):
		number = strconv.FormatFloat(v, 'g', 3, 64)
	case a.unit == "" && v == math.Trunc(v):
		number = textfmt.Decimal(v, 0)
	}
	return strings.TrimSpace(number + " " + a.unit)
}

func (a valueAxis) label(metric string) string {
	if a.unit == "" {
		return metric
	}
	return strings.TrimSpace(metric + " (" + a.unit + ")")
}
