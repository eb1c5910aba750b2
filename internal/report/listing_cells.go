package report

import (
	"fmt"
	"path"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func wasteCell(l *views.Line) tableCell {
	c := seconds(l.Waste)
	if l.OwnWaste > 0 {
		c.Lead, c.Strong = "*", true
	}
	return c
}

func sourceCell(l *views.Line) tableCell {
	const longest = 24
	where := cct.Position{File: l.File, Line: l.Line}.String()
	switch {
	case l.Kind == "loop" || l.Kind == "module":
		where = ""
	case l.Kind == "file" && l.File != "":
		where = path.Dir(l.File)
	case l.Line == 0 && l.Module != "":
		where = path.Base(l.Module)
	}
	return textCell(textfmt.Shorten(textfmt.Text(where), longest))
}

// name indents a row. Beyond the depth that there is room for, a number gives the level.
func (v *listing) name(l *views.Line) tableCell {
	level, room, step := l.Depth, v.width/8, 1
	if v.View != views.TopDown {
		level--
	}
	if 2*v.deepest <= room {
		step = 2
	}
	c := tableCell{Text: l.Name, Strong: l.OwnWaste > 0, Lead: strings.Repeat(" ", level*step)}
	switch {
	case v.HotPath && v.deepest > room:
		c.Lead = ""
	case level > room:
		c.Lead = fmt.Sprintf("%*d ", room, level)
	}
	if v.View == views.BottomUp && l.Depth > 1 {
		c.Lead += "< "
	}
	if l.Kind == cct.Region.String() {
		c.Note = " (region)"
	}
	if l.Waiting >= mostlyWaiting {
		c.Note += " (waits)"
	}
	if v.hidesRows(*l) {
		c.Note += " +"
	}
	return c
}

// hidesRows reports whether a row is marked as having more below it.
func (v *listing) hidesRows(l views.Line) bool {
	return l.Omitted > 0 && l.Depth > 0 && !v.HotPath && (v.Depth != 1 || v.View == views.TopDown)
}

// mostlyWaiting is the share of its time that a row marked as waiting waits.
const mostlyWaiting = 0.75
