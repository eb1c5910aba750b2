package main

import (
	"io"
	"os"

	"github.com/hpcimb/hpcimb/internal/heap"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
)

// usualMemoryRows of each list fill about a screen.
const usualMemoryRows = 5

func (r *reporter) writeMemory(w io.Writer, result *pipeline.Result, o report.Options) error {
	for _, flag := range []string{"from", "to", "workers", "group"} {
		if r.rows.given(flag) {
			return usageErrorf("--%s does not apply to the memory view, which is of whole processes; "+
				"try it with --view top-down --metric at_peak, or measure with --delay, --duration or --ranks", flag)
		}
	}
	memory, err := analyseMemory(result)
	if err != nil {
		return err
	}
	format, top := report.Format(*r.format), r.rows.top
	if (format == report.AsText || format == report.AsMarkdown) && !r.rows.given("top") {
		top = usualMemoryRows
	}
	if format == report.AsCSV { // which has no place for them
		sayWarnings(memory.Warnings)
	}
	return report.Memory(w, memory, format, top, o)
}

func analyseMemory(result *pipeline.Result) (*heap.Report, error) {
	data, err := result.Data()
	if err != nil {
		return nil, err
	}
	rules, err := result.Rules()
	if err != nil {
		return nil, err
	}
	sources, err := result.Sources()
	if err != nil {
		return nil, err
	}
	return heap.Analyse(data, rules, sources)
}

// briefMemory gives the first sentence of the memory view, if the result has one.
func briefMemory(w io.Writer, result *pipeline.Result, input string) {
	if memory, err := analyseMemory(result); err == nil {
		_ = report.MemoryBrief(w, memory, textOptions(os.Stderr, input))
	}
}
