package plots

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

// History is quantities of different kinds, one below the other on one axis of time.
type History struct {
	Title, Subtitle string
	Notes           []string // optional; small print on how to read the picture
	From, To        float64  // in seconds; From is the less
	// Timeline, unless nil, is drawn on top as by [Timeline], without its titles and marks. It has the same From and
	// To.
	Timeline *Lanes
	Tracks   []Track // 1 to 24
}

// Track is one quantity of a [History]. Its lists have a value for each of some columns
// of equal length, which is NaN in a gap and otherwise not negative.
type Track struct {
	Name, Unit string
	Remark     string // optional; set at the right
	// Layers are drawn as lines. A track without any shows its Remark in their place.
	Layers []Layer
	// Low and High, unless nil, are the edges of a band behind the lines. BandName says what it is.
	Low, High []float64
	BandName  string
}

// The layout of a history, in points.
const (
	maxTracks    = 24
	trackHeight  = vg.Length(40)
	trackHeading = vg.Length(19)
	lanesHeight  = vg.Length(84)
	tracksLeft   = vg.Length(38) // room for the numbers of all axes, which makes the frames line up
	timeAxisRoom = vg.Length(30)
	paleBlue     = rgb(0xcfe5f5)
)

// Tracks writes a plot of a history, on a page as tall as that needs.
func Tracks(w io.Writer, format string, s History) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("cannot plot the tracks: %w", err)
	}
	return render(w, format, history{s})
}

func (s History) validate() error {
	if !isRange(s.From, s.To) || len(s.Tracks) == 0 || len(s.Tracks) > maxTracks {
		return fmt.Errorf("%d tracks from %v s to %v s make no picture", len(s.Tracks), s.From, s.To)
	}
	for _, t := range s.Tracks {
		if len(t.Layers) == 0 {
			continue
		}
		allowed, columns := func(v float64) bool { return math.IsNaN(v) || stackable(v) }, len(t.Layers[0].Values)
		if err := validateLayers(t.Layers, columns, allowed); err != nil {
			return err
		}
		if t.Low != nil || t.High != nil {
			err := validateLayers([]Layer{{Name: "low", Values: t.Low}, {Name: "high", Values: t.High}},
				columns, allowed)
			if err != nil {
				return err
			}
		}
	}
	switch l := s.Timeline; {
	case l == nil:
		return nil
	case l.From != s.From || l.To != s.To || len(l.Workers) > maxLanes:
		return errors.New("the timeline covers another time, or has too many workers")
	}
	return s.Timeline.validate(stackable)
}

type history struct{ History }

// drawTop draws all that is above the frames, and returns what is left.
func (s history) drawTop(c draw.Canvas) draw.Canvas {
	var legend []entry
	if s.Timeline != nil {
		legend = swatches(s.Timeline.Layers)
		if len(s.Timeline.Path) > 0 {
			legend = append(legend, lineEntry(draw.LineStyle{Color: ink, Width: 1.6}, s.Timeline.PathName))
		}
	}
	return drawHeading(c, s.Title, s.Subtitle, legend, s.Notes...)
}

func lineEntry(style draw.LineStyle, name string) entry {
	return entry{func(c draw.Canvas) { c.StrokeLine2(style, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y) }, name}
}

// height lays the history out once, on a canvas that keeps nothing.
func (s history) height() vg.Length {
	page := draw.NewCanvas(new(recorder.Canvas), pageWidth, 0)
	return pageMargin - s.layOut(withinMargins(page))
}

func (s history) draw(c draw.Canvas) { s.layOut(c) }

// layOut draws from the top down, and returns where it ended.
func (s history) layOut(c draw.Canvas) vg.Length {
	c = s.drawTop(c)
	c.Min.X, c.Max.X = c.Min.X+tracksLeft, c.Max.X-keyHeight
	time := newRange("s", s.From, s.To).horizontal("time")
	ticks := time.ticks(c.Size().X)
	if s.Timeline != nil {
		t := newTimeline(*s.Timeline)
		names, style := t.axis(), bold(smallSize, ink)
		c.Max.Y -= smallSize + lineGap
		write(c, style, vg.Point{X: c.Min.X, Y: c.Max.Y + lineGap},
			fit(style, "activities, by "+names.label, c.Size().X))
		f := s.frame(&c, lanesHeight, names.min, names.max)
		t.paint(f)
		t.drawPath(f)
		f.drawNumbers(names.ticks(lanesHeight))
	}
	var last []string // the names in the last legend, which is not repeated
	for _, t := range s.Tracks {
		s.drawTrack(&c, t, ticks, &last)
	}
	f := s.frame(&c, 0, 0, 1)
	style := regular(smallSize, ink)
	f.StrokeLine2(draw.LineStyle{Color: grey, Width: 0.5}, f.Min.X, f.Max.Y, f.Max.X, f.Max.Y)
	for _, tick := range ticks {
		x := f.x(tick.Value)
		f.StrokeLine2(draw.LineStyle{Color: grey, Width: 0.5}, x, f.Max.Y, x, f.Max.Y-4)
		write(c, style, vg.Point{X: x - style.Width(tick.Label)/2, Y: f.Max.Y - 5 - smallSize}, tick.Label)
	}
	style = regular(labelSize, ink)
	write(c, style, vg.Point{X: f.Center().X - style.Width(time.label)/2, Y: f.Max.Y - timeAxisRoom + 2}, time.label)
	return f.Max.Y - timeAxisRoom
}

// frame takes some height from the top of c.
func (s history) frame(c *draw.Canvas, height vg.Length, low, high float64) frame {
	area := *c
	area.Min.Y, c.Max.Y = c.Max.Y-height, c.Max.Y-height
	return frame{area, func(t float64) vg.Length { return area.X((t - s.From) / (s.To - s.From)) },
		func(v float64) vg.Length { return area.Y((v - low) / (high - low)) }}
}

func (f frame) drawNumbers(ticks plot.ConstantTicks) {
	style := regular(tinySize, ink)
	for _, tick := range ticks {
		write(f.Canvas, style,
			vg.Point{X: f.Min.X - 4 - style.Width(tick.Label), Y: f.y(tick.Value) - 0.35*tinySize}, tick.Label)
	}
}

func (t Track) line(i int) draw.LineStyle {
	style := layerLine(t.Layers, i)
	style.Width = 1
	return style
}

func (t Track) legend() (entries []entry, names []string) {
	if t.Low != nil {
		entries = append(entries, swatch(paleBlue, t.BandName))
	}
	for i, l := range t.Layers {
		entries, names = append(entries, lineEntry(t.line(i), layerName(l))), append(names, l.Name)
	}
	return entries, names
}

func (s history) drawTrack(c *draw.Canvas, t Track, times plot.ConstantTicks, lastLegend *[]string) {
	name, small := bold(smallSize, ink), regular(tinySize, grey)
	title := fit(name, valueAxis{unit: t.Unit}.label(t.Name), c.Size().X/2)
	remark := fit(small, t.Remark, c.Size().X-name.Width(title)-entryGap)
	c.Max.Y -= trackHeading
	write(*c, name, vg.Point{X: c.Min.X, Y: c.Max.Y + lineGap}, title)
	write(*c, small, vg.Point{X: c.Max.X - small.Width(remark), Y: c.Max.Y + lineGap}, remark)
	if len(t.Layers) == 0 {
		return
	}
	if entries, names := t.legend(); !slices.Equal(names, *lastLegend) {
		*c, *lastLegend = drawLegend(*c, entries), names
	}
	top := 0.0
	for _, l := range append([]Layer{{Values: t.High}}, t.Layers...) {
		for _, v := range l.Values {
			if v > top {
				top = v
			}
		}
	}
	if top < 1/maxMagnitude {
		top = 1
	}
	y := valueAxis{max: 1.05 * top, step: roundStep(top / 3), factor: 1}
	f := s.frame(c, trackHeight, 0, y.max)
	f.drawBand(t.Low, t.High)
	f.drawGrid(y)
	f.drawNumbers(y.ticks())
	for _, tick := range times {
		f.StrokeLine2(gridLine(), f.x(tick.Value), f.Min.Y, f.x(tick.Value), f.Max.Y)
	}
	for i, l := range t.Layers {
		f.StrokeLines(t.line(i), f.stairs(l.Values)...)
	}
}

// stairs returns the outline of each stretch of columns without a gap.
func (f frame) stairs(values []float64) (lines [][]vg.Point) {
	for c, v := range values {
		if math.IsNaN(v) {
			continue
		}
		if c == 0 || math.IsNaN(values[c-1]) {
			lines = append(lines, nil)
		}
		line := &lines[len(lines)-1]
		left, right := f.X(float64(c)/float64(len(values))), f.X(float64(c+1)/float64(len(values)))
		if n := len(*line); n > 0 && math.Abs(float64((*line)[n-1].Y-f.y(v))) < 1e-6 {
			(*line)[n-1].X = right
		} else {
			*line = append(*line, vg.Point{X: left, Y: f.y(v)}, vg.Point{X: right, Y: f.y(v)})
		}
	}
	return lines
}

func (f frame) drawBand(low, high []float64) {
	lows, highs := f.stairs(low), f.stairs(high)
	for i := range min(len(lows), len(highs)) {
		slices.Reverse(lows[i])
		f.FillPolygon(paleBlue, append(highs[i], lows[i]...))
	}
}

// layerLine returns the style of a layer. Dashes tell lines apart in grey print.
func layerLine(layers []Layer, i int) draw.LineStyle {
	dashes := [][]vg.Length{nil, {4, 1.5}, {1.5, 1.5}, {5, 1.5, 1.5, 1.5}, {8, 2}}
	return draw.LineStyle{Color: colourOf(layers, i), Width: 1.3, Dashes: dashes[i%len(dashes)]}
}
