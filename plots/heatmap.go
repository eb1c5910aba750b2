package plots

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	// shades is the number of steps in the scale of colours. The eye tells no more apart.
	shades = 48
	// scaleWidth is the room for that scale, with its numbers and its label.
	scaleWidth = vg.Length(58)
)

// Heatmap writes a plot of the lanes' only layer as shades of one scale, whose label
// is the layer's name. NaN stands for no value, and is white. Beyond 128 workers a row
// covers several, and shows the first of them that is marked, or else the most unusual.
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

type heatmap struct{ lanes }

func newHeatmap(l Lanes) heatmap {
	value := func(worker, column int) float64 {
		if v := l.Layers[0].Values[worker*l.Columns+column]; !math.IsNaN(v) {
			return v
		}
		return 0
	}
	return heatmap{lanes{l, binWorkers(len(l.Workers), maxLanes, l.Columns, value, l.Marked), newWorkerAxis(l.Workers)}}
}

// ramp runs from light to dark by even steps, so that it reads the same in grey
// and with any colour blindness. Its stops are those of viridis, reversed.
func ramp() color.Palette {
	stops := []rgb{0xfde725, 0x90d743, 0x35b779, 0x21918c, 0x31688e, 0x443983, 0x440154}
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
	values := h.Layers[0].Values
	present := append(slices.DeleteFunc(slices.Clone(values), math.IsNaN), 0)
	var legend []entry
	if len(present) <= len(values) {
		legend = []entry{{func(c draw.Canvas) { c.SetLineStyle(gridLine()); c.Stroke(c.Path()) }, "no value"}}
	}
	scale := newValueAxis("", present)
	scale.max = max(scale.min+scale.step, scale.step*math.Ceil(slices.Max(present)/scale.step-1e-3))
	right := c.Max.X
	h.drawWith(c, legend, scaleWidth, func(f frame) {
		img := newImage(f.Rectangle, append(ramp(), white))
		width, height := img.Rect.Dx(), img.Rect.Dy()
		for y := range height {
			row := y * len(h.rows) / height
			cells := values[h.rows[row].shown*h.Columns:]
			divides := len(h.rows) <= maxNamed && max(y-3, 0)*len(h.rows)/height != row
			for x := range width {
				shade := uint8(shades)
				if v := cells[x*h.Columns/width]; !divides && !math.IsNaN(v) {
					shade = uint8(min(shades-1, shades*(v-scale.min)/(scale.max-scale.min)))
				}
				img.SetColorIndex(x, y, shade)
			}
		}
		f.DrawImage(f.Rectangle, img)
		f.Min.X, f.Max.X = right-scaleWidth, right
		drawScale(f.Canvas, scale, h.Layers[0].Name)
	})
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
