package tune

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune/stats"
)

// Budget bounds a search by whichever is reached first. Zero is no bound, but one must be set.
// It is the value of a flag.
type Budget struct {
	Runs    int     `json:"runs"`
	Seconds float64 `json:"seconds"`
}

// DefaultBudget suffices for the default knobs, if a run takes a few seconds.
func DefaultBudget() Budget { return Budget{Runs: 100, Seconds: 600} }

// Set reads a time, a number of runs, or both: "30s", "50", "50,10m".
func (b *Budget) Set(text string) error {
	*b = Budget{}
	for item := range strings.SplitSeq(text, ",") {
		runs, err := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(item, "runs")), 10, 32)
		if err == nil && runs > 0 && b.Runs == 0 {
			b.Runs = int(runs)
		} else if limit, err := time.ParseDuration(item); err == nil && limit > 0 && b.Seconds == 0 {
			b.Seconds = limit.Seconds()
		} else {
			return errors.New("write a time such as 30s or 2h, a number of runs such as 50, or both as in 50,10m")
		}
	}
	return nil
}

// Type names the flag's value.
func (b *Budget) Type() string { return "TIME|RUNS" }

func (b *Budget) String() string {
	var parts []string
	if b.Runs > 0 {
		parts = append(parts, textfmt.Count(b.Runs, "run"))
	}
	if b.Seconds > 0 {
		parts = append(parts, textfmt.Seconds(b.Seconds))
	}
	return strings.Join(parts, " or ")
}

// left is how many more runs of so many seconds fit, after some have been spent.
func (b Budget) left(spent Budget, each float64) int {
	left := math.MaxInt32
	if b.Runs > 0 {
		left = b.Runs - spent.Runs
	}
	if b.Seconds > 0 {
		left = int(min(float64(left), (b.Seconds-spent.Seconds)/max(each, 1e-6)))
	}
	return max(left, 0)
}

// share is the part of the budget that is spent.
func (b Budget) share(spent Budget) (share float64) {
	if b.Runs > 0 {
		share = float64(spent.Runs) / float64(b.Runs)
	}
	if b.Seconds > 0 {
		share = max(share, spent.Seconds/b.Seconds)
	}
	return share
}

// reserves gives, for each phase, how many of the total runs it must leave to the later ones.
func reserves(total, knobs int) map[Phase]int {
	const least = 2 * stats.LeastPairs
	spare := total - least - 3 // after the warm-up, the baseline and one setting
	if spare < 0 {
		return nil // nothing can be confirmed
	}
	confirm, prune, race := min(max(total*3/20*2, least), 48), 0, min(total/10, spare/8, 30)
	if knobs > 1 {
		prune = min(total/6, spare/4, 8*knobs)
	}
	return map[Phase]int{searching: confirm + prune + race, racing: confirm + prune, pruning: confirm}
}
