package plots

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/hpcimb/hpcimb/cct"
)

// series returns a job with 32 ranks on each host, whose values repeat those given.
func series(ranks, threads int, values ...float64) Series {
	s := Series{Title: "solve", Subtitle: "main > solve", Metric: "work time", Unit: "s"}
	for i := range ranks * threads {
		s.Workers = append(s.Workers,
			cct.Worker{Rank: i / threads, Thread: i % threads, Host: fmt.Sprint("n", i/threads/32)})
		s.Values = append(s.Values, values[i%len(values)])
	}
	return s
}

func withOutlier(s Series, worker int) Series {
	s.Values[worker] = 2 * slices.Max(s.Values)
	return s
}

func asCounts(s Series) Series {
	s.Metric, s.Unit = "samples", ""
	return s
}

// labelCanvas notes where text and dots land on the page.
type labelCanvas struct {
	recorder.Canvas
	rotated bool // by a quarter turn, as the vertical axis's label is
	texts   []string
	boxes   []vg.Rectangle
	dots    []vg.Point

	image     *image.Paletted
	imageArea vg.Rectangle
}

func (c *labelCanvas) DrawImage(area vg.Rectangle, img image.Image) {
	c.imageArea, c.image = area, img.(*image.Paletted)
}

func (c *labelCanvas) Rotate(float64) { c.rotated = true }
func (c *labelCanvas) Pop()           { c.rotated = false }

func (c *labelCanvas) Fill(path vg.Path) {
	for _, part := range path {
		if part.Type == vg.ArcComp {
			c.dots = append(c.dots, part.Pos)
		}
	}
}

func (c *labelCanvas) FillString(face font.Face, at vg.Point, s string) {
	box := vg.Rectangle{
		Min: at.Sub(vg.Point{Y: 0.2 * face.Font.Size}),
		Max: at.Add(vg.Point{X: face.Width(s), Y: 0.75 * face.Font.Size}),
	}
	if c.rotated {
		box = vg.Rectangle{Min: vg.Point{X: -box.Max.Y, Y: box.Min.X}, Max: vg.Point{X: -box.Min.Y, Y: box.Max.X}}
	}
	c.texts, c.boxes = append(c.texts, s), append(c.boxes, box)
}

func layOut(t *testing.T, s Series) *labelCanvas {
	t.Helper()
	require.NoError(t, s.validate())
	return checkLayout(t, newScatter(s))
}

// checkLayout draws a figure, and checks that no text is clipped or touches other text, a dot or an image.
func checkLayout(t *testing.T, f figure) *labelCanvas {
	t.Helper()
	page := &labelCanvas{}
	f.draw(withinMargins(draw.NewCanvas(page, pageWidth, f.height())))
	for i, box := range page.boxes {
		text := page.texts[i]
		assert.True(t, box.Min.X > 0 && box.Min.Y > 0 && box.Max.X < pageWidth && box.Max.Y < f.height(),
			"%q is clipped", text)
		for j, other := range page.boxes[:i] {
			assert.False(t, overlap(box, other), "%q overlaps %q", text, page.texts[j])
		}
		covered := func(p vg.Point) bool { return overlap(box, vg.Rectangle{Min: p, Max: p}) }
		assert.False(t, slices.ContainsFunc(page.dots, covered), "%q covers a dot", text)
		assert.False(t, overlap(box, page.imageArea), "%q covers the image", text)
	}
	return page
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func TestLabelsAreRightAndClear(t *testing.T) {
	long := withOutlier(series(64, 2, 1), 127)
	long.Title = "begin" + strings.Repeat("std::vector<W>, ", 5000) + "end"
	long.Subtitle, long.Metric, long.Workers[127].Host = long.Title, long.Title, long.Title
	sparse := series(2, 1, 1, 2)
	sparse.Workers[1].Rank = 1 << 20

	for name, c := range map[string]struct {
		series Series
		want   []string
	}{
		"one": {series(1, 1, 1.2),
			[]string{"solve", "main > solve", "1 rank", "mean 1.20 s", "work time (s)", "0"}},
		"two": {series(2, 1, 3, 1),
			[]string{"rank 0", "mean 2.00 s", "max 3.00 s", "max − mean = 1.00 s (33% of max)"}},
		"threads": {series(1, 4, 0.02, 0.03, 0.01),
			[]string{"4 threads", "thread", "thread 1", "work time (ms)", "max 30.0 ms"}},
		"64":         {withOutlier(series(64, 1, 5, 6), 63), []string{"rank 63 on n1", "32"}},
		"hybrid":     {withOutlier(series(27, 3, 5, 6), 52), []string{"27 ranks × 3 threads", "rank 17 thread 1"}},
		"8,192":      {withOutlier(series(8192, 1, 90, 100), 0), []string{"8,192 ranks", "rank 0 on n0", "4096"}},
		"ties":       {series(64, 4, 2, 0, 0, 0), []string{"max 2.00 s: thread 0 of every rank"}},
		"zeros":      {series(4, 1, 0), []string{"mean 0 s (all are equal)"}},
		"counts":     {asCounts(series(2, 1, 1, 2)), []string{"samples", "mean 1.50", "max 2"}},
		"large":      {asCounts(series(2, 1, 1e9, 3e9)), []string{"max 3,000,000,000"}},
		"extreme":    {series(2, 1, 1e-320, maxMagnitude), []string{"max 1e+100 s"}},
		"negative":   {series(2, 1, -3, -1), []string{"rank 1", "-3.0", "0"}},
		"long names": {long, []string{"64 ranks × 2 threads"}},
		"sparse":     {sparse, []string{"rank 1048576"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Subset(t, layOut(t, c.series).texts, c.want)
			checkLayout(t, newSorted(c.series))
			checkLayout(t, newHistogram(c.series))
		})
	}
}

func TestDotsAreInProportion(t *testing.T) {
	dots := layOut(t, series(2, 2, 0, 1, 3, 4)).dots[1:] // the first is the legend's
	require.Len(t, dots, 3, "the heaviest worker is no dot")
	assert.InDelta(t, 3, float64((dots[2].Y-dots[0].Y)/(dots[1].Y-dots[0].Y)), 1e-9)
	assert.Less(t, dots[1].X-dots[0].X, dots[2].X-dots[1].X, "a rank's threads stand together")
}

func TestSmallCountsGetWholeTicks(t *testing.T) {
	var labels []string
	for _, tick := range newValueAxis("", []float64{1, 2}).ticks() {
		labels = append(labels, tick.Label)
	}
	assert.Equal(t, []string{"0", "1", "2"}, labels)
}

func TestBadInputWritesNothing(t *testing.T) {
	short, unsorted, negative := series(2, 1, 1), series(2, 1, 1), series(2, 1, 1)
	short.Values = short.Values[:1]
	slices.Reverse(unsorted.Workers)
	negative.Workers[0].Rank = -1

	var out bytes.Buffer
	for want, s := range map[string]Series{
		"no workers":                        {},
		"values (1) and workers (2) differ": short,
		"rank 1 thread 0 is NaN":            series(2, 1, 1, math.NaN()),
		"rank 0 thread 0 is +Inf":           series(1, 1, math.Inf(1)),
		"not sorted":                        unsorted,
		"has a negative number":             negative,
	} {
		require.ErrorContains(t, Scatter(&out, "png", s), want)
	}
	require.ErrorContains(t, Scatter(&out, "gif", series(1, 1, 1)), `"gif"; use png, svg or pdf`)
	assert.Zero(t, out.Len())
}
