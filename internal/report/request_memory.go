package report

import (
	"io"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/journal/heap"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

// usualMemoryRows of each list fill about a screen.
const usualMemoryRows = 5

func (r *Request) writeMemory(w io.Writer, result *pipeline.Result, o Options) error {
	for _, flag := range []string{"from", "to", "workers", "group"} {
		if r.Given(flag) {
			return usage.Errorf("--%s does not apply to the memory view, which is of whole processes; "+
				"try it with --view top-down --metric at_peak, or measure with --delay, --duration or --ranks", flag)
		}
	}
	memory, err := HeapOf(result)
	if err != nil {
		return err
	}
	format, top := r.Format, r.limit(usualMemoryRows)
	if format == AsCSV { // which has no place for them
		r.Warn(memory.Warnings)
	}
	return Memory(w, memory, format, top, o)
}

// HeapOf analyses the heaps of a result that has them.
func HeapOf(result *pipeline.Result) (*heap.Report, error) {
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
