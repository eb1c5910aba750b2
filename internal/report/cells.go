package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// tableCell is one value of a table.
type tableCell struct {
	Text string // plain text, never markup
	// Lead is drawn before the text for people, as indentation is; Note follows it.
	// In a terminal the text is shortened rather than they.
	Lead, Note string
	Strong     bool
	exact      *string // what CSV has instead of the text
}

// textCell returns a cell of text.
func textCell(text string) tableCell { return tableCell{Text: text} }

// figureCell returns a cell that is text for people, and value in CSV, where NaN is empty.
func figureCell(text string, value float64) tableCell {
	exact := ""
	if !math.IsNaN(value) {
		// without the noise of binary fractions
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 15, 64), 64)
		exact = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return tableCell{Text: text, exact: &exact}
}

func seconds(value float64) tableCell { return figureCell(cellOf(value), value) }

func cellOf(seconds float64) string {
	if seconds == 0 {
		return "."
	}
	return textfmt.Seconds(seconds)
}

// duration is like seconds, but writes 0 out.
func duration(seconds float64) tableCell { return figureCell(textfmt.Seconds(seconds), seconds) }

// whole is a cell for a number that names something, as a rank's does.
func whole[N ~int | ~int64](n N) tableCell {
	return figureCell(strconv.FormatInt(int64(n), 10), float64(n))
}

// countCell is a cell for a count.
func countCell[N int | int64 | uint64](n N) tableCell {
	return figureCell(textfmt.Decimal(float64(n), 0), float64(n))
}

// pathCell joins names as people read them, and for CSV as exports do.
func pathCell(names []string) tableCell {
	return tableCell{Text: strings.Join(names, " > "), exact: new(textfmt.Cell(textfmt.Text(strings.Join(names, ";"))))}
}

// lineOf is a cell for a line number that may be unknown.
func lineOf(line int) tableCell {
	if line == 0 {
		return tableCell{}
	}
	return whole(line)
}

// quantity is a cell for a metric's value.
func quantity(unit derive.Unit, value float64) tableCell {
	if value == 0 {
		return figureCell(".", 0)
	}
	return figureCell(unit.Format(value), value)
}

// fieldName ends the name of a CSV column with its unit.
func fieldName(name string, unit derive.Unit) string {
	return name + map[derive.Unit]string{derive.Seconds: "_seconds", derive.Bytes: "_bytes"}[unit]
}

// workerTitle says how little tells a run's workers apart.
func workerTitle(run *cct.Run) string {
	switch {
	case !slices.ContainsFunc(run.Workers, func(w cct.Worker) bool { return w.Thread > 0 }):
		return "rank"
	case run.Ranks <= 1:
		return "thread"
	}
	return "worker"
}

// workerNumber writes a worker as --workers reads it.
func workerNumber(title string, w cct.Worker) string {
	switch title {
	case "rank":
		return strconv.Itoa(w.Rank)
	case "thread":
		return strconv.Itoa(w.Thread)
	}
	return fmt.Sprintf("%d.%d", w.Rank, w.Thread)
}
