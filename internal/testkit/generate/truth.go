package generate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/blame"
)

// Truth is what a report on the job should say.
type Truth struct {
	// Function is where the ranks in Late, which ascend, have more work than the others.
	Function string
	Late     []int
	// Saving is Elapsed less the time that the balanced twin takes.
	Elapsed, Saving time.Duration
}

// Check returns an error unless the report's top finding is an imbalance in Function itself
// that holds most of the saving, and whose heaviest ranks are late ones. It allows only
// the warnings that say what kind of input there was.
func (t Truth) Check(report *blame.Report) error {
	for _, w := range report.Warnings {
		if !slices.Contains([]string{"no_traces", "no_order", "cpu_only"}, w.Code) {
			return fmt.Errorf("the report warns of %s: %s", w.Code, w.Message)
		}
	}
	if len(report.Findings) == 0 {
		return errors.New("the report has no finding")
	}
	top := report.Findings[0]
	if top.Kind != "imbalance" || slices.Index(top.Path, t.Function) != len(top.Path)-1 {
		return fmt.Errorf("the top finding is %s in %v, not imbalance in %s", top.Kind, top.Path, t.Function)
	}
	const most = 0.8
	if top.WasteSeconds < most*t.Saving.Seconds() {
		return fmt.Errorf("the top finding holds only %.3g s of the saving of %v", top.WasteSeconds, t.Saving)
	}
	const listed = 5 // a finding lists no more workers
	for i := range min(len(t.Late), listed) {
		if i >= len(top.Heaviest) || !slices.Contains(t.Late, top.Heaviest[i].Rank) {
			return fmt.Errorf("the heaviest workers are %+v, but the late ranks are %v", top.Heaviest, t.Late)
		}
	}
	return nil
}

// Found returns the number of findings in Function or in code that it calls, and their waste.
func (t Truth) Found(report *blame.Report) (findings int, seconds float64) {
	for _, f := range report.Findings {
		if slices.Contains(f.Path, t.Function) {
			findings, seconds = findings+1, seconds+f.WasteSeconds
		}
	}
	return findings, seconds
}
