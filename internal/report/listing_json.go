package report

import "github.com/hpcimb/hpcimb/internal/query/views"

type valueJSON struct {
	Mean     views.Number `json:"mean"`
	Max      views.Number `json:"max"`
	Heaviest *workerJSON  `json:"heaviest"`
}

// lineJSON is a line whose values name their workers.
type lineJSON struct {
	views.Line
	Parent    views.Key `json:"parent,omitempty"`
	Inclusive valueJSON `json:"inclusive"`
	Exclusive valueJSON `json:"exclusive"`
	Measured  bool      `json:"measured,omitempty"` // hides the row's: all are
}

func listingJSON(l *views.Listing, s Setting) any {
	value := func(v views.Value) valueJSON {
		if v.Heaviest < 0 {
			return valueJSON{v.Mean, v.Max, nil}
		}
		return valueJSON{v.Mean, v.Max, new(newWorkerJSON(l.Run.Workers[v.Heaviest]))}
	}
	rows := make([]lineJSON, len(l.Lines))
	for i, line := range l.Lines {
		rows[i] = lineJSON{Line: line, Parent: line.Parent(), Inclusive: value(line.Inclusive),
			Exclusive: value(line.Exclusive)}
	}
	return struct {
		head
		By      string      `json:"by,omitempty"`
		Metric  metricJSON  `json:"metric"`
		Sort    views.Order `json:"sort"`
		Workers int         `json:"workers"`
		Rows    []lineJSON  `json:"rows"`
	}{s.head(viewNames[l.View][0]), viewNames[l.View][1], newMetricJSON(l.Measure), l.Order, len(l.Run.Workers), rows}
}
