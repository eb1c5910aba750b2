package viewer

import (
	"errors"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/counters"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	counterColumns = 600
	placementRows  = 64
)

// answerCounters covers the timeline's window of the whole run, whatever stretch is analysed.
func answerCounters(q *query) (any, error) {
	window, err := q.window()
	if err != nil {
		return nil, err
	}
	s, err := counters.Analyse(q.ctx, q.whole.data,
		counters.Options{Workers: window.Workers, From: window.From, To: window.To, Columns: counterColumns})
	if errors.Is(err, counters.ErrNoCounters) {
		return nil, nothing{"No counters", "Record them with hpcimb run --counters."}
	} else if err != nil {
		return nil, err
	}
	all, err := s.Tracks("all")
	tracks := make([]object, len(all))
	for i, t := range all {
		tracks[i] = describeTrack(t)
	}
	notes := s.Notes
	for _, a := range s.Absent {
		if a.Name == "placement" || a.Name == "numa_node" { // which have no track to say so
			notes = append(notes, counters.Absences{a}.Words()...)
		}
	}
	placements, leftOut := report.PlacementRows(s, placementRows)
	return object{"from": s.FromSeconds, "to": s.ToSeconds, "tracks": tracks, "notes": texts(notes),
		"placements": placements, "leftOut": leftOut}, err
}

func describeTrack(t counters.Track) object {
	track := object{"name": t.Name, "title": t.Title, "remark": textfmt.Text(t.Remark), "figures": "", "unit": "",
		"band": "", "lines": []object{}, "low": []number{}, "high": []number{}}
	c := t.Counter
	if c == nil {
		return track
	}
	unit, factor := t.Unit.Axis(c.Max)
	scaled := func(values []float64) []number {
		numbers := make([]number, len(values))
		for i, v := range values {
			numbers[i] = number(v * factor)
		}
		return numbers
	}
	// for both themes
	colours := []palette.Colour{palette.Activity(cct.Work), palette.Outlier, 0x44aa99, 0xaa4499, 0x999933, 0x888888}
	lines := make([]object, len(c.Curves.Lines))
	for i, l := range c.Curves.Lines {
		lines[i] = object{"name": textfmt.Text(l.Name), "colour": colours[i%len(colours)].String(),
			"values": scaled(l.Values)}
	}
	track["unit"] = unit
	track["lines"] = lines
	track["low"] = scaled(c.Curves.Low)
	track["high"] = scaled(c.Curves.High)
	track["figures"] = textfmt.Count(c.Samples, "sample") + ", min " + t.Unit.Format(c.Min) + ", mean " +
		t.Unit.Format(c.Mean) +
		", deviation " + t.Unit.Format(c.Deviation) + ", "
	if c.Curves.Low != nil {
		track["band"] = t.BandName()
	}
	return track
}
