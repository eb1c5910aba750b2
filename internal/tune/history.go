package tune

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Suffix ends the name of a history that the user did not name.
const Suffix = ".tune.jsonl"

// Schema is the version of a history, and the latest that is read.
const Schema = 1

// Phase is what a run is made for.
type Phase string

// The phases, in their order.
const (
	warmingUp  Phase = "warm-up"
	searching  Phase = "search"
	racing     Phase = "race"
	pruning    Phase = "prune"
	confirming Phase = "confirm"
)

func (p Phase) rank() int {
	return slices.Index([]Phase{warmingUp, searching, racing, pruning, confirming}, p)
}

// Status is how a run ended.
type Status string

// The statuses. A run is cut by the end of the budget, which says nothing of its setting.
const (
	Succeeded Status = "ok"
	Failed    Status = "failed"
	TimedOut  Status = "timed_out"
	Cut       Status = "cut"
)

// Run is the record of one run.
type Run struct {
	Phase   Phase   `json:"phase"`
	Setting Setting `json:"setting"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	// SpentSeconds is how much of the budget had gone when it ended.
	SpentSeconds float64 `json:"spent_seconds"`
	// Paired says that it is compared with the run before it.
	Paired bool `json:"paired,omitempty"`
	// These describe a run that did not succeed.
	ExitStatus int      `json:"exit_status,omitempty"`
	Failure    string   `json:"failure,omitempty"`
	Output     []string `json:"output,omitempty"`
}

// entry is one line of a history. A plan replaces any before it.
type entry struct {
	Schema int   `json:"schema,omitempty"`
	Plan   *Plan `json:"plan,omitempty"`
	Run    *Run  `json:"run,omitempty"`
}

// History is a search's plan and runs, and the file to which each is added as it ends.
type History struct {
	Plan *Plan
	Runs []Run

	name     string
	file     io.WriteCloser
	extended bool
}

// Create starts a history in a file that must not exist.
func Create(path string, plan *Plan) (*History, error) {
	err := atomicfile.Write(path, false, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(entry{Schema: Schema, Plan: plan})
	})
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and is not overwritten; name another file, or go on with --resume %[1]s",
			textfmt.Word(path))
	} else if err != nil {
		return nil, err
	}
	h := &History{Plan: plan, name: path}
	return h, h.open()
}

// Resume opens a history to add to it. A last line that a crash cut short is dropped.
func Resume(path string) (*History, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot resume: %w; name a file that `hpcimb tune` wrote", err)
	}
	whole := bytes.LastIndexByte(data, '\n') + 1
	h, err := parseHistory(data[:whole])
	if err != nil {
		return nil, fmt.Errorf("cannot resume from %s: %w; name a file that `hpcimb tune` wrote",
			textfmt.Word(path), err)
	}
	h.name = path
	if whole < len(data) {
		if err := os.Truncate(path, int64(whole)); err != nil {
			return nil, h.writeError(err)
		}
	}
	return h, h.open()
}

func parseHistory(data []byte) (*History, error) {
	h, number := &History{}, 0
	for line := range bytes.Lines(data) {
		var e entry
		number++
		switch err := json.Unmarshal(line, &e); {
		case err == nil && e.Schema > Schema:
			return nil, errors.New("a newer hpcimb wrote it")
		case err == nil && e.Plan != nil && e.Schema == Schema:
			h.Plan = e.Plan
		case err == nil && e.Run != nil && e.Run.Phase.rank() >= 0 && (e.Run.Seconds > 0 || e.Run.Status != Succeeded):
			h.Runs = append(h.Runs, *e.Run)
		default:
			return nil, fmt.Errorf("line %d is neither a plan nor a run", number)
		}
	}
	if h.Plan == nil {
		return nil, errors.New("it has no plan")
	}
	return h, h.Plan.validate()
}

func (h *History) open() (err error) {
	h.file, err = os.OpenFile(h.name, os.O_WRONLY|os.O_APPEND, 0)
	return h.writeError(err)
}

// Close closes the file.
func (h *History) Close() error { return h.writeError(h.file.Close()) }

// Discard removes the file of a search that came to nothing, so that its name is free again.
func (h *History) Discard() {
	if info, err := os.Lstat(h.name); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(h.name)
	}
}

// Spent is what the runs have used of the budget.
func (h *History) Spent() Budget {
	if len(h.Runs) == 0 {
		return Budget{}
	}
	return Budget{len(h.Runs), h.Runs[len(h.Runs)-1].SpentSeconds}
}

// Extend makes the budget so much more than what is spent.
func (h *History) Extend(more Budget) {
	if more.Runs > 0 {
		more.Runs += h.Spent().Runs
	}
	if more.Seconds > 0 {
		more.Seconds += h.Spent().Seconds
	}
	h.Plan.Budget, h.extended = more, true
}

func (h *History) savePlan() error { return h.write(entry{Schema: Schema, Plan: h.Plan}) }

func (h *History) add(r Run) error {
	h.Runs = append(h.Runs, r)
	return h.write(entry{Run: &r})
}

func (h *History) write(e entry) error { return h.writeError(json.NewEncoder(h.file).Encode(e)) }

func (h *History) writeError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the runs in %s: %w; check its permissions and the free space",
		textfmt.Word(h.name), err)
}
