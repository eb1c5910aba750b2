package values

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Words names one of the [Statistics] for people.
func Words(statistic string) string {
	switch statistic {
	case "records":
		return "number of records"
	case "mean", "sum":
		return statistic + " of the records"
	}
	return cmp.Or(map[string]string{"min": "least", "max": "largest"}[statistic], statistic) + " record"
}

// Format writes a value of any size for people. A whole number stays exact, and NaN is a dash.
func Format(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return "-"
	case size >= 1e15 || size > 0 && size < 1e-4:
		return strconv.FormatFloat(v, 'e', 2, 64)
	case v == math.Trunc(v):
		return textfmt.Decimal(v, 0)
	}
	return textfmt.Significant(v)
}

// Ends returns the places of all a value's workers or, if they are more than
// most and that is not 0, of those with the largest and the smallest statistic.
func (v *Value) Ends(statistic string, most int) []int {
	places := make([]int, len(v.Totals))
	for i := range places {
		places[i] = i
	}
	if most == 0 || len(places) <= most {
		return places
	}
	slices.SortStableFunc(places, func(x, y int) int {
		return cmp.Compare(v.Totals[y].Statistic(statistic), v.Totals[x].Statistic(statistic))
	})
	return slices.Concat(places[:most-most/2], places[len(places)-most/2:])
}
