package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
)

// What became of a finding.
const (
	Went     = "went"      // the code still runs, and makes nobody wait
	Shrank   = "shrank"    // by more than the noise
	Stayed   = "stayed"    // within the noise
	Grew     = "grew"      // by more than the noise
	Appeared = "appeared"  // only the second run has it
	Moved    = "moved"     // it went or shrank, but the waiting is now elsewhere
	CodeGone = "code_gone" // the code hardly runs under this name any more
	Unclear  = "unclear"   // one run has it, and the other's noise could hide it
)

// Change is a finding of either run, or of both.
type Change struct {
	Status string `json:"status"`
	// Place and Kind are as in the second run, if that has the finding.
	Place
	Kind string `json:"kind"`
	// Before and After are nil where a run has no such finding.
	Before             *Waste  `json:"before"`
	After              *Waste  `json:"after"`
	ChangeSeconds      float64 `json:"change_seconds"`
	ChangeErrorSeconds float64 `json:"change_error_seconds"`
	// NewCode says that the first run has no function of this name.
	NewCode bool `json:"new_code,omitempty"`
}

// Place is some code in one run.
type Place struct {
	Path    []string      `json:"path"`
	Frames  cct.Path      `json:"-"` // those that Path names
	File    string        `json:"file,omitempty"`
	Line    int           `json:"line,omitempty"`
	Context cct.ContextID `json:"context,omitempty"`
}

// Waste is one run's side of a change. Where one run divides what the other has as one
// finding, it is their sum, and is described by the largest.
type Waste struct {
	Place
	Kind              string     `json:"kind"`
	WasteSeconds      float64    `json:"waste_seconds"`
	WasteErrorSeconds float64    `json:"waste_error_seconds"`
	Late              string     `json:"late"`
	WaitsIn           [][]string `json:"waits_in"`
}

func (w *Waste) seconds() (waste, margin float64) {
	if w == nil {
		return 0, 0
	}
	return w.WasteSeconds, w.WasteErrorSeconds
}

// gather sums a group's findings, which come largest first, and returns the largest too.
func gather(findings []*located, group int) (sum *Waste, largest *located) {
	for _, f := range findings {
		if f.group != group {
			continue
		}
		if sum == nil {
			sum = &Waste{Place: Place{f.Path, f.Frames, f.File, f.Line, f.Context}, Kind: f.Kind, Late: f.Late,
				WaitsIn: f.WaitsIn}
			largest = f
		}
		sum.WasteSeconds += f.WasteSeconds
		sum.WasteErrorSeconds = math.Hypot(sum.WasteErrorSeconds, f.WasteErrorSeconds)
	}
	return sum, largest
}

func changes(b, a *side) []Change {
	before := b.locate(a, 0)
	after := a.locate(b, len(before))
	link(b, a, before, after)
	list := []Change{}
	for group := range len(before) + len(after) {
		was, f := gather(before, group)
		is, g := gather(after, group)
		shown := cmp.Or(is, was)
		if shown == nil {
			continue
		}
		c := Change{Place: shown.Place, Kind: shown.Kind, Before: was, After: is}
		x, dx := was.seconds()
		y, dy := is.seconds()
		c.ChangeSeconds, c.ChangeErrorSeconds = y-x, math.Hypot(dx, dy)
		switch {
		case is == nil && b.isMissing(f, a):
			c.Status = CodeGone
		case is == nil:
			c.Status = a.unlessHidden(was, Went)
		case was == nil:
			c.Status, c.NewCode = b.unlessHidden(is, Appeared), len(g.abroad) == 0
		default:
			c.Status = map[Direction]string{Fell: Shrank, Level: Stayed, Rose: Grew}[direction(c.ChangeSeconds,
				c.ChangeErrorSeconds)]
		}
		list = append(list, c)
	}
	markMoved(list, b.Report, a.Report)
	slices.SortStableFunc(list, func(c, d Change) int { return cmp.Compare(d.size(), c.size()) })
	return list
}

func (c *Change) size() float64 {
	x, _ := c.Before.seconds()
	y, _ := c.After.seconds()
	return max(x, y)
}

// isMissing reports whether the other run has next to none of the work of a finding's function.
func (s *side) isMissing(f *located, other *side) bool {
	const nextToNone = 0.1
	return len(f.abroad) == 0 || !slices.ContainsFunc(f.nodes, func(id int) bool {
		key := s.nodes[s.function(id)].key
		return other.workOf(key) >= nextToNone*s.workOf(key)
	})
}

// unlessHidden returns status if a finding of the other run would surely have shown in this one.
func (s *side) unlessHidden(w *Waste, status string) string {
	// A verdict leaves out what is under 1% of the run, or within about twice its error.
	unseen := max(material*s.Report.ReplayedSeconds, 2*s.Report.WasteErrorSeconds)
	unseen = min(unseen, s.Report.WasteSeconds+s.Report.WasteErrorSeconds) + s.Report.UnplacedSeconds
	if w.WasteSeconds-w.WasteErrorSeconds <= unseen {
		return Unclear
	}
	return status
}

// markMoved withholds the credit for findings that fell if less than half of their fall
// shows in the run's waiting as a whole.
func markMoved(list []Change, before, after *blame.Report) {
	var fall float64
	for _, c := range list {
		if c.Status == Went || c.Status == Shrank || c.Status == CodeGone {
			fall -= c.ChangeSeconds
		}
	}
	saved := before.WasteSeconds - after.WasteSeconds - max(forPeers(after)-forPeers(before), 0)
	for i, c := range list {
		if (c.Status == Went || c.Status == Shrank) && saved < fall/2 {
			list[i].Status = Moved
		}
	}
}

// forPeers is the waiting for other workers that a verdict does not count as waste.
func forPeers(r *blame.Report) (seconds float64) {
	for _, w := range r.OtherWaiting {
		if w.Kind == blame.Dependency || w.Kind == blame.Communication {
			seconds += w.Seconds
		}
	}
	return seconds
}
