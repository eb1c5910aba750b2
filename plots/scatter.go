// Package plots draws pictures of per-worker values.
package plots

import (
	"io"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Scatter writes a plot of each worker's value in the format "png", "svg" or "pdf".
func Scatter(w io.Writer, format string, s Series) error {
	if err := s.validate(); err != nil {
		return err
	}
	points := make(plotter.XYs, len(s.Values))
	for i, v := range s.Values {
		points[i] = plotter.XY{X: float64(i), Y: v}
	}
	dots, err := plotter.NewScatter(points)
	if err != nil {
		return err
	}
	p := plot.New()
	p.Title.Text = s.Title
	p.Add(dots)
	picture, err := p.WriterTo(6*vg.Inch, 4*vg.Inch, format)
	if err != nil {
		return err
	}
	_, err = picture.WriteTo(w)
	return err
}
