package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/human"
)

// Cell is one value of a table.
type Cell struct {
	Text string // plain text, never markup
	// Lead is drawn before the text for people, as indentation is; Note follows it.
	// In a terminal the text is shortened rather than they.
	Lead, Note string
	Strong     bool
	exact      *string // what CSV has instead of the text
}

// Words returns a cell of text.
func Words(text string) Cell { return Cell{Text: text} }

// Figure returns a cell that is text for people, and value in CSV, where NaN is empty.
func Figure(text string, value float64) Cell {
	exact := ""
	if !math.IsNaN(value) {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 15, 64), 64) // without the noise of binary fractions
		exact = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return Cell{Text: text, exact: &exact}
}

func seconds(value float64) Cell { return Figure(cellOf(value), value) }

func cellOf(seconds float64) string {
	if seconds == 0 {
		return "."
	}
	return human.Seconds(seconds)
}

// duration is like seconds, but writes 0 out.
func duration(seconds float64) Cell { return Figure(human.Seconds(seconds), seconds) }

// whole is a cell for a number that names something, as a rank's does.
func whole[N ~int | ~int64](n N) Cell { return Figure(strconv.FormatInt(int64(n), 10), float64(n)) }

// tally is a cell for a count.
func tally[N int | int64 | uint64](n N) Cell { return Figure(human.Decimal(float64(n), 0), float64(n)) }

// pathCell joins names as people read them, and for CSV as exports do.
func pathCell(names []string) Cell {
	return Cell{Text: strings.Join(names, " > "), exact: new(human.Cell(human.Text(strings.Join(names, ";"))))}
}

// lineOf is a cell for a line number that may be unknown.
func lineOf(line int) Cell {
	if line == 0 {
		return Cell{}
	}
	return whole(line)
}
