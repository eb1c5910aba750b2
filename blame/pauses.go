package blame

// A program can pause the measurement. That time is neither work nor waiting.

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report/advice"
)

// extendPauses takes the cells of a rank's threads. A slot that was empty while
// the rank had paused, as before a team is made, did not wait for anything.
func extendPauses(threads [][]cell) {
	var longest cell
	own := func(cells []cell) cell {
		if i := slices.IndexFunc(cells, func(c cell) bool { return c.state == cct.InPause }); i >= 0 {
			return cells[i]
		}
		return cell{}
	}
	for i := 0; i < len(threads) && len(threads) > 1; i++ {
		if c := own(threads[i]); c.seconds > longest.seconds {
			longest = c
		}
	}
	for i := 0; i < len(threads) && longest.seconds > 0; i++ {
		empty := &threads[i][len(threads[i])-2]
		moved := min(empty.seconds, longest.seconds-own(threads[i]).seconds)
		empty.seconds -= moved
		threads[i] = append(threads[i], cell{longest.node, cct.InPause, moved})
	}
}

// pauses returns each worker's time in pauses.
func (a *analysis) pauses() []float64 {
	seconds := make([]float64, len(a.totals))
	for w := range seconds {
		seconds[w] = a.totals[w][cct.InPause]
	}
	return seconds
}

// unevenPauses warns if some workers were measured while others were not.
func (a *analysis) unevenPauses() []cct.Warning {
	const notable = 0.03
	pauses := a.pauses()
	least, most := slices.Min(pauses), slices.Max(pauses)
	if most-least < max(notable*a.measured, 3*a.period, 2*margin(2*a.noise(most))) {
		return nil
	}
	longest, shortest := a.some(slices.Index(pauses, most)), a.some(slices.Index(pauses, least))
	return []cct.Warning{advice.UnevenPauses(longest, shortest, most-least)}
}
