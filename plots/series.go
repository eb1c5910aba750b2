package plots

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
)

// Series is one value for each worker, with the words that describe them. All
// its strings are plain text, never markup; what is too long is shortened.
type Series struct {
	Title    string // usually a context's name
	Subtitle string // optional; usually its path or source position
	Metric   string // what the values are, as in "work time"
	Unit     string // "s" for seconds, which are scaled to ms or less; "bytes", scaled to kB or more; "" for counts
	// Workers is not empty, and is sorted by rank, then thread, without repeats.
	Workers []cct.Worker
	// Values holds a finite number for each worker.
	Values []float64
}

// maxMagnitude is far beyond any measurement, and leaves room to add values up
// and to extend an axis without overflow.
const maxMagnitude = 1e100

func (s Series) validate() error {
	if err := validateWorkers(s.Workers); err != nil {
		return err
	}
	if len(s.Values) != len(s.Workers) {
		return fmt.Errorf("the numbers of values (%d) and workers (%d) differ", len(s.Values), len(s.Workers))
	}
	if i := slices.IndexFunc(s.Values, absurd); i >= 0 {
		return fmt.Errorf("the value of %v is %v", s.Workers[i], s.Values[i])
	}
	return nil
}

func absurd(v float64) bool { return math.IsNaN(v) || math.Abs(v) > maxMagnitude }

func validateWorkers(workers []cct.Worker) error {
	if len(workers) == 0 {
		return errors.New("there are no workers")
	}
	for i, w := range workers {
		if w.Rank < 0 || w.Thread < 0 {
			return fmt.Errorf("%v has a negative number", w)
		}
		if i == 0 {
			continue
		}
		if before := workers[i-1]; before.Compare(w) >= 0 {
			return fmt.Errorf("the workers are not sorted: %v follows %v", w, before)
		}
	}
	return nil
}

// Layer is a named list of values: a line, a band, or one part of every bar or cell.
type Layer struct {
	Name   string
	Colour color.Color // nil takes the next of the package's own
	Values []float64
}

// maxLayers is what a legend has room for, and more than a reader tells apart.
const maxLayers = 12

// validateLayers checks that each layer has the given number of values, all of them allowed.
func validateLayers(layers []Layer, values int, allowed func(float64) bool) error {
	if len(layers) == 0 || len(layers) > maxLayers {
		return fmt.Errorf("there are %d layers, and 1 to %d can be drawn", len(layers), maxLayers)
	}
	for _, l := range layers {
		if len(l.Values) != values {
			return fmt.Errorf("the layer %q has %d values instead of %d", l.Name, len(l.Values), values)
		}
		if i := slices.IndexFunc(l.Values, func(v float64) bool { return !allowed(v) }); i >= 0 {
			return fmt.Errorf("the layer %q has the value %v", l.Name, l.Values[i])
		}
	}
	return nil
}

func finite(v float64) bool    { return !absurd(v) }
func stackable(v float64) bool { return !absurd(v) && v >= 0 }

func colourOf(layers []Layer, i int) color.Color {
	if own := palette.Distinct(); layers[i].Colour == nil {
		return own[i%len(own)]
	}
	return layers[i].Colour
}

// layerName is short enough for two to share a row of the legend.
func layerName(l Layer) string { return fit(regular(smallSize, ink), l.Name, 0.42*pageWidth) }

func swatches(layers []Layer) []entry {
	entries := make([]entry, len(layers))
	for i, l := range layers {
		entries[i] = swatch(colourOf(layers, i), layerName(l))
	}
	return entries
}

// pileUp returns the top of each layer, when it lies on those before it.
func pileUp(layers []Layer) [][]float64 {
	tops := make([][]float64, len(layers))
	for i, l := range layers {
		tops[i] = slices.Clone(l.Values)
		if i > 0 {
			floats.Add(tops[i], tops[i-1])
		}
	}
	return tops
}
