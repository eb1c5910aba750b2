package report

// The files named request check what `hpcimb report` was asked for, and run the analysis that its view needs.

import (
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query"
)

// Views lists the names of the views, the default first.
func Views() []string {
	return []string{"imbalance", "top-down", "bottom-up", "flat", "workers", "blame", "messages", "regions",
		"values", "steps", "counters", "memory"}
}

// Request says what to report. Its fields are the command's flags of those names.
type Request struct {
	View     string // one of Views
	Format   Format
	Scope    query.Scope
	Explain  string
	NoSource bool

	By, Metric, Sort         string
	Depth, Top               int
	Focus, Hide, Definitions []string
	HotPath, Internals       bool
	Value, Statistic         string

	Given    func(flag string) bool           // whether the user set a flag
	Say      func(format string, args ...any) // takes what the format has no place for
	Warn     func([]cct.Warning)              // likewise
	Progress *progress.Display                // may be nil
}

// Write prints the chosen view, and returns the verdict if it needed that.
func (r *Request) Write(w io.Writer, result *pipeline.Result, o Options) (*blame.Report, error) {
	switch {
	case r.Explain != "":
		return nil, r.writeReasons(w, result, o)
	case r.View == "counters":
		return nil, r.writeCounters(w, result, o)
	case r.View == "memory":
		return nil, r.writeMemory(w, result, o)
	case r.View == "blame":
		return nil, r.writeShift(w, result, o)
	}
	verdict, err := r.Scope.Verdict(result)
	if err != nil {
		return nil, err
	}
	o.Flags, o.Stretch, o.Chosen = r.Scope.Flags(), r.Scope.IsStretch(), r.Scope.Workers != ""
	format := r.Format
	if format == AsCSV { // which has no place for them
		r.Warn(verdict.Warnings)
	}
	for i := 0; r.NoSource && i < len(verdict.Findings); i++ {
		verdict.Findings[i].Source = []blame.SourceLine{}
	}
	switch {
	case r.View == "messages":
		return verdict, r.writeMessages(w, result, verdict, o)
	case r.View == "regions":
		return verdict, r.writeRegions(w, result, verdict, o)
	case r.View == "values":
		return verdict, r.writeValues(w, result, verdict, o)
	case r.View == "steps":
		return verdict, r.writeSteps(w, result, verdict, o)
	case r.View != "imbalance":
		return verdict, r.writeRows(w, result, Setting{Verdict: verdict}, o)
	}
	return verdict, Verdict(w, verdict, format, o)
}

// limit returns --top, which is a screenful for people unless it is given.
func (r *Request) limit(usual int) int {
	if format := r.Format; !r.Given("top") && (format == AsText || format == AsMarkdown) {
		return usual
	}
	return r.Top
}
