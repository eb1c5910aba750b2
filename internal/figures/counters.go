package figures

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/counters"
	"github.com/hpcimb/hpcimb/plots"
)

// counterColumns gives a column about a point of the page.
const counterColumns = 400

// counters returns counters over time, below the timeline if the run has traces.
// The metric, if any, is a list of their names, or "all".
func (r Request) counters(ctx context.Context) (plots.History, error) {
	history := plots.History{Title: r.Report.Program + ": counters over time",
		Subtitle: "the whole program" + r.scope()}
	summary, err := counters.Analyse(ctx, r.Data,
		counters.Options{Workers: r.Workers, From: r.From, To: r.To, Columns: counterColumns, Progress: r.Progress})
	if err != nil {
		return history, err
	}
	if len(r.Definitions) > 0 {
		return history, UnfitError("counters take no --derive; choose among them with --metric")
	}
	tracks, err := summary.Tracks(r.Metric)
	if err != nil {
		return history, UnfitError("--metric: " + err.Error())
	}
	history.From, history.To = summary.FromSeconds, summary.ToSeconds
	for _, t := range tracks {
		history.Tracks = append(history.Tracks, counterTrack(t))
	}
	history.Notes = summary.Notes
	if r.Data.Run().Traced {
		r.Metric = ""
		lanes, err := r.timeline(ctx)
		history.Timeline = &lanes
		if lanes.Note != "" {
			history.Notes = append(history.Notes, lanes.Note)
		}
		return history, err
	}
	return history, nil
}

func counterTrack(t counters.Track) plots.Track {
	track := plots.Track{Name: t.Title, Remark: t.Remark}
	if t.Counter == nil {
		return track
	}
	curves := t.Counter.Curves
	var factor float64
	track.Unit, factor = t.Unit.Axis(t.Counter.Max)
	scaled := func(values []float64) []float64 {
		if values == nil {
			return nil
		}
		return floats.ScaleTo(make([]float64, len(values)), factor, values)
	}
	for _, l := range curves.Lines {
		track.Layers = append(track.Layers, plots.Layer{Name: l.Name, Values: scaled(l.Values)})
	}
	track.Low, track.High = scaled(curves.Low), scaled(curves.High)
	if track.Low != nil {
		track.BandName, track.Layers[1].Colour = t.BandName(), palette.Outlier
	}
	return track
}
