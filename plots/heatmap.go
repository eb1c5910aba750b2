package plots

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
)

const (
	// shades is the number of steps in the scale of colours. The eye tells no more apart.
	shades = 48
	// scaleWidth is the room for that scale, with its numbers and its label.
	scaleWidth = vg.Length(58)
)

// Heatmap writes a plot of the lanes' only layer as shades of one scale, whose label
// is the layer's name. NaN stands for no value, and is grey. Beyond 128 workers a row
// covers several. It shows the first of them that is marked, or else the most unusual;
// but a cell in which another lies far from the column's median shows that one.
func Heatmap(w io.Writer, format string, l Lanes) error {
	err := l.validate(func(v float64) bool { return finite(v) || math.IsNaN(v) })
	if len(l.Layers) > 1 {
		err = errors.New("a heatmap has one layer")
	}
	if err != nil {
		return fmt.Errorf("cannot plot the lanes: %w", err)
	}
	return render(w, format, newHeatmap(l))
}

type heatmap struct {
	lanes
	scale valueAxis
	cells []float64 // row by row
}

func newHeatmap(l Lanes) heatmap {
	values := l.Layers[0].Values
	present := append(slices.DeleteFunc(slices.Clone(values), math.IsNaN), 0)
	scale := newValueAxis("", present)
	scale.max = max(scale.min+scale.step, scale.step*math.Ceil(slices.Max(present)/scale.step-1e-3))
	value := func(worker, column int) float64 {
		if v := values[worker*l.Columns+column]; !math.IsNaN(v) {
			return v
		}
		return 0
	}
	h := heatmap{lanes: newLanes(l, binWorkers(len(l.Workers), l.Columns, value, l.Marked), nil), scale: scale}
	h.cells = make([]float64, len(h.rows)*l.Columns)
	all := make([]float64, len(l.Workers))
	for column := range l.Columns {
		for w := range all {
			all[w] = value(w, column)
		}
		middle, reach := usual(all, outlierShare*(scale.max-scale.min))
		for i, row := range h.rows {
			shown := row.shown
			for w := row.first; w <= row.last; w++ {
				if math.Abs(all[w]-middle) > max(reach, math.Abs(all[shown]-middle)) {
					shown = w
				}
			}
			h.cells[i*l.Columns+column] = values[shown*l.Columns+column]
		}
	}
	return h
}

// ramp runs from light to dark, so that it reads the same in grey and with any colour blindness.
func ramp() color.Palette {
	stops := []rgb{0xf3f8fc, 0xa3d0ec, lightBlue, 0x2f5aab, 0x1d1160}
	colours := make(color.Palette, shades)
	for i := range colours {
		place := float64(i) / (shades - 1) * float64(len(stops)-1)
		n := min(int(place), len(stops)-2)
		var mix rgb
		for _, shift := range []int{0, 8, 16} {
			from, to := float64(stops[n]>>shift&0xff), float64(stops[n+1]>>shift&0xff)
			mix |= rgb(math.Round(from+(to-from)*(place-float64(n)))) << shift
		}
		colours[i] = mix
	}
	return colours
}

func (h heatmap) draw(c draw.Canvas) {
	var legend []entry
	if slices.ContainsFunc(h.cells, math.IsNaN) {
		legend = append(legend, swatch(palette.Rest, "no value"))
	}
	right := c.Max.X
	h.drawWith(c, legend, scaleWidth, func(f frame) {
		f.DrawImage(f.Rectangle, h.image(f.Rectangle))
		f.Min.X, f.Max.X = right-scaleWidth, right
		drawScale(f.Canvas, h.scale, h.Layers[0].Name)
	})
}

func (h heatmap) image(area vg.Rectangle) *image.Paletted {
	const noValue, divider = shades, shades + 1
	img := newImage(area, append(ramp(), palette.Rest, white))
	width := img.Rect.Dx()
	for row := range h.rows {
		top, bottom := h.pixelRows(row, img.Rect.Dy())
		for x := range width {
			shade := uint8(noValue)
			if v := h.cells[row*h.Columns+x*h.Columns/width]; !math.IsNaN(v) {
				shade = uint8(min(shades-1, shades*(v-h.scale.min)/(h.scale.max-h.scale.min)))
			}
			for y := top; y < bottom; y++ {
				img.SetColorIndex(x, y, shade)
				if row > 0 && len(h.rows) <= maxNamed && y < top+4 {
					img.SetColorIndex(x, y, divider)
				}
			}
		}
	}
	return img
}

// drawScale fills c with the scale of colours, its numbers and its label.
func drawScale(c draw.Canvas, scale valueAxis, name string) {
	bar := vg.Rectangle{Min: c.Min.Add(vg.Point{X: 10}), Max: vg.Point{X: c.Min.X + 19, Y: c.Max.Y}}
	for i, colour := range ramp() { // each covers the rest of the one before, so no seam shows
		fill(c, colour, vg.Rectangle{Min: bar.Min.Add(vg.Point{Y: bar.Size().Y * vg.Length(i) / shades}), Max: bar.Max})
	}
	numbers, label := regular(smallSize, ink), regular(labelSize, ink)
	for _, tick := range scale.ticks() {
		y := bar.Min.Y + bar.Size().Y*vg.Length((tick.Value-scale.min)/(scale.max-scale.min))
		c.StrokeLine2(draw.LineStyle{Color: grey, Width: 0.5}, bar.Max.X, y, bar.Max.X+2, y)
		if numbers.Width(tick.Label) > 24 {
			tick.Label = fmt.Sprintf("%.2g", tick.Value)
		}
		write(c, numbers, vg.Point{X: bar.Max.X + 3.5, Y: y - 0.35*smallSize}, tick.Label)
	}
	label.Rotation, label.XAlign = math.Pi/2, draw.XCenter
	c.FillText(label, vg.Point{X: c.Max.X + 3, Y: c.Center().Y}, fit(regular(labelSize, ink), name, c.Size().Y))
}
