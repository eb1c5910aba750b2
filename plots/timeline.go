package plots

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot/vg/draw"
)

// Timeline writes a plot with a lane for each of at most 128 workers. The values
// are shares of a column's time. They are stacked within the lane, from the bottom
// up, so that what is brief but frequent still shows; what they lack of 1 is white.
func Timeline(w io.Writer, format string, l Lanes) error {
	err := l.validate(stackable)
	if len(l.Workers) > maxLanes {
		err = fmt.Errorf("there are %d workers, and room for %d", len(l.Workers), maxLanes)
	}
	if err != nil {
		return fmt.Errorf("cannot plot the lanes: %w", err)
	}
	return render(w, format, newTimeline(l))
}

type timeline struct{ lanes }

// newTimeline makes room in thin lanes for the path, if it keeps to few of them.
func newTimeline(l Lanes) timeline {
	tall := map[int]bool{}
	for _, leg := range l.Path {
		tall[leg.Worker] = true
	}
	if n := len(l.Workers); n < tallFrom || 4*len(tall) > n {
		tall = nil
	}
	if len(tall) > 0 {
		l.PathName += ", in taller lanes"
	}
	return timeline{newLanes(l, binWorkers(len(l.Workers), 0, nil, nil), tall)}
}

func (t timeline) draw(c draw.Canvas) {
	t.drawWith(c, swatches(t.Layers), 0, t.paint)
}

func (t timeline) paint(f frame) {
	colours := color.Palette{white}
	for i := range t.Layers {
		colours = append(colours, colourOf(t.Layers, i))
	}
	img := newImage(f.Rectangle, colours)
	height := img.Rect.Dy()
	gap := max(1, int(float64(height)/t.depth()/7))
	for w := range t.Workers {
		top, bottom := t.pixelRows(w, height)
		t.paintLane(img, w, top+gap/2, bottom-top-gap)
	}
	f.DrawImage(f.Rectangle, img)
}

// paintLane carries what rounding takes from a layer on to the next column, so
// that each gets its true share of the pixels, however thin the lane is.
func (t timeline) paintLane(img *image.Paletted, worker, top, height int) {
	width := img.Rect.Dx()
	owed := make([]float64, len(t.Layers)+1) // the last is the white rest
	heights := make([]int, len(owed))
	for x, column := 0, -1; x < width; x++ {
		if next := x * t.Columns / width; next != column {
			column = next
			t.share(worker*t.Columns+column, height, owed, heights)
		}
		y := top + height
		for i := range t.Layers {
			for range heights[i] {
				y--
				img.SetColorIndex(x, y, uint8(i+1))
			}
		}
	}
}

// share hands out a cell's pixels, one by one, to the layer that is owed most among those present.
func (t timeline) share(cell, pixels int, owed []float64, heights []int) {
	const nothing = 1e-4 // is rounding, and no share
	var present []int
	rest := 1.0
	for i := range owed {
		v := rest
		if i < len(t.Layers) {
			v = math.Min(rest, t.Layers[i].Values[cell])
		}
		rest -= v
		if v > nothing {
			present, owed[i] = append(present, i), owed[i]+v*float64(pixels)
		}
	}
	clear(heights)
	for range pixels {
		most := present[0]
		for _, i := range present {
			if owed[i] > owed[most] {
				most = i
			}
		}
		owed[most]--
		heights[most]++
	}
}
