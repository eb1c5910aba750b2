package viewer

import (
	"errors"

	"github.com/hpcimb/hpcimb/internal/figures/layout"
)

// answerSteps has one choice. Like the loops and tasks, the steps are those of the whole run.
func answerSteps(q *query) (any, error) {
	_, err := layout.Steps(q.whole.report, layout.Window{})
	return object{"choices": []choice{{Name: "all steps", Facts: []string{}}}}, orNothing(err)
}

func (o *offline) recordSteps() error {
	if o.whole.report.Steps == nil {
		return nil
	}
	err := o.record("diagram", "kind", "steps")
	if errors.Is(err, errFull) {
		o.leaveOut("The steps.")
		return nil
	}
	return err
}
