package structure

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
)

// warnings collects one warning for each binary and cause.
type warnings struct {
	mu  sync.Mutex
	all map[warningKey]cct.Warning
}

type warningKey struct{ path, code string }

// stale records that a property of the file differs from that of the run.
func (w *warnings) stale(path, property, now, then string) {
	w.add(path, cct.StaleBinary,
		fmt.Sprintf("has changed since the run (its %s is %s, and was %s)", property, cmp.Or(now, "absent"), then),
		"put back the binary that ran, or measure again")
}

// unreadable records that the file could not be opened or parsed.
func (w *warnings) unreadable(path string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		w.add(path, cct.MissingBinary, fmt.Sprintf("cannot be read (%v)", cause.Err),
			"merge on a machine where it can be read, or say where it is with --path-map OLD=NEW")
		return
	}
	w.add(path, cct.BadBinary, fmt.Sprintf("is not a usable binary (%v)", err),
		"put back the binary that ran, or measure again")
}

// debugFile records that some debug data of the binary at a path is of no use.
func (w *warnings) debugFile(path string, problem *debugfile.Error) {
	code, remedy := "bad_debug_file", "build or install it again"
	switch {
	case errors.Is(problem, debugfile.ErrMissing):
		code, remedy = "missing_debug_file", "name its folder with --debug-dir"
	case errors.Is(problem, debugfile.ErrStale):
		code, remedy = "stale_debug_file", "name the folder of the right one with --debug-dir"
	}
	w.record(path, code,
		fmt.Sprintf("the debug data in %s cannot be used (%v), so %s may lack lines and inlined calls; %s",
			problem.Path, problem.Err, path, remedy))
}

func (w *warnings) add(path, code, cause, remedy string) {
	w.record(path, code, fmt.Sprintf("%s %s, so its code is shown by address; %s", path, cause, remedy))
}

func (w *warnings) record(path, code, message string) {
	key := warningKey{path, code}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all == nil {
		w.all = map[warningKey]cct.Warning{}
	}
	// Keeping the least message, not the first, makes the order irrelevant.
	if old, ok := w.all[key]; !ok || message < old.Message {
		w.all[key] = cct.Warning{Code: code, Message: message}
	}
}

func (w *warnings) sorted() []cct.Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.all), func(a, b cct.Warning) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
}
