package layout

import (
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// seconds spells a time as the axes do.
func seconds(s float64) string { return strings.Replace(textfmt.Seconds(s), " us", " µs", 1) }

// instants words a stretch of time, with enough digits to tell its ends apart.
func instants(w Window) string {
	digits := int(min(9, max(0, 2-math.Floor(math.Log10(max(w.length(), 1e-9))))))
	return textfmt.Decimal(w.From, digits) + " to " + textfmt.Decimal(w.To, digits) + " s"
}

// numbers words the iterations from first to last.
func numbers(first, last int64) string {
	switch {
	case first == last:
		return strconv.FormatInt(first, 10)
	case first < 0 || last < 0:
		return fmt.Sprintf("%d to %d", first, last)
	}
	return fmt.Sprintf("%d–%d", first, last)
}

func iterations(first, last int64) string {
	if first == last {
		return "iteration " + numbers(first, last)
	}
	return "iterations " + numbers(first, last)
}

// place words a construct as "sort.c:41 in sort". The name of an outlined function has a line already.
func place(function, file string, line int) string {
	if file == "" {
		return function
	}
	function = strings.TrimPrefix(strings.TrimPrefix(function, "parallel region in "), "task in ")
	function, _, _ = strings.Cut(function, " at "+path.Base(file))
	return fmt.Sprintf("%s:%d in %s", path.Base(file), line, function)
}

func sitePlace(g *tasks.Graph, site int) string {
	if site == tasks.None {
		return "outside tasks"
	}
	s := g.Sites[site]
	return place(s.Function, s.File, s.Line)
}

func threadName(thread int) string {
	if thread < 0 {
		return "a helper thread"
	}
	return "thread " + strconv.Itoa(thread)
}

func threadNames(threads []int) []string {
	names := make([]string, len(threads))
	for i, thread := range threads {
		names[i] = strconv.Itoa(thread)
		if thread < 0 {
			names[i] = "helper"
		}
	}
	return names
}
