package plots

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

// noisy returns layers whose values add up to less than 1.
func noisy(layers, values int, name string) []Layer {
	random, list := rand.New(rand.NewPCG(1, 2)), make([]Layer, layers)
	for i := range list {
		list[i] = Layer{Name: fmt.Sprint(name, i), Values: make([]float64, values)}
		for j := range values {
			list[i].Values[j] = (0.8 + 0.2*random.Float64()) / float64(layers)
		}
	}
	return list
}

func someLanes(ranks, threads, layers int, name string) Lanes {
	workers := series(ranks, threads, 1).Workers
	last := len(workers) - 1
	return Lanes{Title: name, Subtitle: name, Note: name, Workers: workers, From: 899.25, To: 899.26, Columns: 20,
		Layers: noisy(layers, 20*len(workers), name), Marked: []int{last, max(last-1, 0), 0}, MarkedName: name,
		Path: []Leg{{0, 899.25, 899.255}, {last, 899.255, 899.26}}, PathName: "path"}
}

func TestEveryKindIsClearAtEverySize(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {2, 1}, {1, 16}, {4, 4}, {27, 3}, {128, 1}, {8192, 1}, {2048, 4}} {
		for _, name := range []string{"solve", strings.Repeat("std::vector<W>, ", 100)} {
			t.Run(fmt.Sprint(size, len(name)), func(t *testing.T) {
				l := someLanes(size[0], size[1], 1, name)
				checkLayout(t, newHeatmap(l))
				if len(l.Workers) <= maxLanes {
					checkLayout(t, newTimeline(someLanes(size[0], size[1], 8, name)))
				}
				checkLayout(t, bars{Stack: Stack{name, name, name, "s", l.Workers, noisy(7, len(l.Workers), name)}})
				c := Chart{name, name, name, name, "", name, "s", []float64{0, 450, 900}, noisy(7, 3, name),
					float64(len(l.Workers)), name}
				checkLayout(t, chart{Chart: c})
			})
		}
	}
}

func TestOutliersAreNamed(t *testing.T) {
	s := series(8192, 1, 99, 100, 101)
	s.Values[17], s.Values[4000], s.Values[5000] = 150, 160, 3
	const want = "Far more work time than the rest: ranks 17 and 4000. Far less work time than the rest: " +
		"rank 5000 on n156."
	for _, f := range []figure{newScatter(s), newSorted(s), newHistogram(s)} {
		assert.Contains(t, checkLayout(t, f).texts, want)
	}
	assert.Empty(t, newSpread(series(64, 1, 1, 1, 2)).outliers(), "a third of the ranks are no outliers")
}

func TestHistogramCountsEveryWorker(t *testing.T) {
	h := newHistogram(withOutlier(series(8192, 1, 0.3, 0.31), 5))
	assert.Equal(t, 8192.0, floats.Sum(h.counts))
	assert.Equal(t, 1.0, h.counts[len(h.counts)-1])
	assert.InDelta(t, 0.3, h.x.min, 1e-9)
	assert.Contains(t, checkLayout(t, h).texts, "1", "a bar too low to read has its count")
}

func TestSortedNamesFewWorkersInOrder(t *testing.T) {
	texts := checkLayout(t, newSorted(series(2, 2, 2, 4, 1, 3))).texts
	assert.Contains(t, strings.Join(texts, " "), "0.1 1.1 0.0 1.0")
}

func TestBinsKeepOutliers(t *testing.T) {
	values := series(8192, 1, 99, 100, 101).Values
	values[70], values[200] = 150, 50
	bins := binWorkers(len(values), 1, func(w, _ int) float64 { return values[w] }, []int{300, 301})
	assert.Equal(t, []bin{{64, 127, 70}, {192, 255, 200}, {256, 319, 300}}, []bin{bins[1], bins[3], bins[4]})

	l := someLanes(8192, 1, 1, "work")
	l.Layers[0].Values[70*l.Columns+3], l.Layers[0].Values[71*l.Columns+9] = 3, -2
	row := newHeatmap(l).cells[l.Columns:]
	assert.Equal(t, []float64{3, -2}, []float64{row[3], row[9]}, "two outliers share a row")
}

func TestThinLanesKeepSmallShares(t *testing.T) {
	l := someLanes(maxLanes, 1, 2, "work")
	l.Columns, l.Path = 400, nil
	for i, share := range []float64{0.98, 0.02} {
		l.Layers[i].Values = slices.Repeat([]float64{share}, maxLanes*l.Columns)
	}
	pixels := checkLayout(t, newTimeline(l)).image.Pix
	small, large := float64(bytes.Count(pixels, []byte{2})), float64(bytes.Count(pixels, []byte{1}))
	assert.InDelta(t, 0.02, small/(small+large), 0.002)
}

func TestLargeJobsMakeSmallFiles(t *testing.T) {
	l := someLanes(8192, 1, 1, "work")
	s := Series{Workers: l.Workers, Values: l.Layers[0].Values[:8192]}
	for name, write := range map[string]func(io.Writer, string) error{
		"scatter": func(w io.Writer, format string) error { return Scatter(w, format, s) },
		"bars": func(w io.Writer, format string) error {
			return Bars(w, format, Stack{Workers: l.Workers, Layers: noisy(7, 8192, "")})
		},
		"heatmap": func(w io.Writer, format string) error { return Heatmap(w, format, l) },
	} {
		for _, format := range []string{"svg", "pdf"} {
			var out bytes.Buffer
			require.NoError(t, write(&out, format))
			assert.Less(t, out.Len(), 500_000, "%s.%s", name, format)
		}
	}
}

func TestImagesLookAlikeInPDFAndPNG(t *testing.T) {
	l := someLanes(3, 1, 1, "work")
	clear(l.Layers[0].Values[:7]) // tells the top left from the other corners
	var raster, pdf bytes.Buffer
	require.NoError(t, Heatmap(&raster, "png", l))
	require.NoError(t, Heatmap(&pdf, "pdf", l))
	want, err := png.Decode(&raster)
	require.NoError(t, err)
	requireAlike(t, want, pdf.Bytes())
}

func TestBadFiguresWriteNothing(t *testing.T) {
	var out bytes.Buffer
	changed := func(change func(*Lanes)) Lanes {
		l := someLanes(2, 1, 1, "work")
		change(&l)
		return l
	}
	for want, err := range map[string]error{
		"0 layers":       Bars(&out, "png", Stack{Workers: series(1, 1, 1).Workers}),
		"the value -1":   Areas(&out, "png", Chart{X: []float64{0, 1}, Layers: []Layer{{Values: []float64{1, -1}}}}),
		"do not rise":    Areas(&out, "png", Chart{X: []float64{1, 1}, Layers: noisy(1, 2, "")}),
		"instead of 3":   Areas(&out, "png", Chart{X: []float64{1, 2, 3}, Layers: noisy(1, 2, "")}),
		"room for 128":   Timeline(&out, "png", someLanes(129, 1, 1, "")),
		"has one layer":  Heatmap(&out, "png", someLanes(2, 1, 2, "")),
		"cannot be cut":  Heatmap(&out, "png", changed(func(l *Lanes) { l.To = l.From })),
		"lies outside":   Timeline(&out, "png", changed(func(l *Lanes) { l.Path[0].Worker = 2 })),
		"the value NaN":  Timeline(&out, "png", changed(func(l *Lanes) { l.Layers[0].Values[0] = math.NaN() })),
		"are no workers": Histogram(&out, "png", Series{}),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.Zero(t, out.Len())
}
