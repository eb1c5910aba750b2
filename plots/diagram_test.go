package plots

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// crowded has a labelled shape of every form in each row.
func crowded(rows int, name string) Diagram {
	d := Diagram{Title: name, Subtitle: name, Note: name, X: Axis{Name: name, Unit: "s", Min: 2.585, Max: 2.63 - 1e-15},
		Y: []Axis{{Name: name, Rows: slices.Repeat([]string{name}, rows)}}}
	for form := range Mark + 1 {
		g := Group{Name: name, Colour: blue, Form: form}
		for row := range rows {
			g.Shapes = append(g.Shapes,
				Shape{2.6, float64(row) + 0.1, d.X.Max, float64(row) + 0.9, fmt.Sprint(name, row)})
		}
		d.Groups = append(d.Groups, g)
	}
	return d
}

func TestDiagramsAreClear(t *testing.T) {
	for _, name := range []string{"solve", strings.Repeat("std::vector<W>, ", 100)} {
		for _, rows := range []int{1, 2, 26, 64} {
			d := crowded(rows, name)
			checkLayout(t, diagram{d})
			d.Y = append(d.Y, Axis{Name: name, Max: 1e6})
			checkLayout(t, diagram{d})
		}
	}
	assert.Subset(t, checkLayout(t, diagram{crowded(2, "x")}).texts, []string{"x0", "x1", "x (s)", "2.630"})
}

func TestFaultyDiagramsAreRefused(t *testing.T) {
	for _, format := range []string{"png", "svg", "pdf"} {
		require.NoError(t, Shapes(&bytes.Buffer{}, format, crowded(2, "x")))
	}
	for name, damage := range map[string]func(*Diagram){
		"no panel":  func(d *Diagram) { d.Y = nil },
		"no range":  func(d *Diagram) { d.X.Max = d.X.Min },
		"no colour": func(d *Diagram) { d.Groups[0].Colour = nil },
		"panel":     func(d *Diagram) { d.Groups[0].Panel = 1 },
		"outside":   func(d *Diagram) { d.Groups[0].Shapes[0].Y1 = 3 },
		"NaN":       func(d *Diagram) { d.Groups[0].Shapes[0].X0 = math.NaN() },
	} {
		var out bytes.Buffer
		d := crowded(2, "x")
		damage(&d)
		require.Error(t, Shapes(&out, "svg", d), name)
		assert.Zero(t, out.Len(), name)
	}
}
