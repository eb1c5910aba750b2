package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	usualWidth = 100
	leastWidth = 40
)

// page lays text out to a width. All that passes through it is made safe for a terminal.
type page struct {
	strings.Builder
	Options
}

func newPage(o Options) *page {
	if o.Width == 0 {
		o.Width = usualWidth
	}
	o.Width = max(o.Width, leastWidth)
	return &page{Options: o}
}

func length(s string) int { return utf8.RuneCountInString(s) }

func (p *page) blank() { p.WriteByte('\n') }

func (p *page) bold(text string) string {
	if p.Colour {
		return "\x1b[1m" + text + "\x1b[0m"
	}
	return text
}

func (p *page) strong(text string) {
	wrapped := &page{Options: p.Options}
	wrapped.hanging("", "", text)
	p.WriteString(p.bold(strings.TrimSuffix(wrapped.String(), "\n")) + "\n")
}

// line writes one line, shortening text to fit.
func (p *page) line(lead, text string) {
	p.WriteString(strings.TrimRight(textfmt.Text(lead)+
		textfmt.Shorten(textfmt.Text(text), max(p.Width-length(lead), 20)), " ") + "\n")
}

// heading writes a name in bold, with a note at the right.
func (p *page) heading(lead, name, note string) {
	const column = 60 // where notes start, if the name allows
	note = textfmt.Shorten(textfmt.Text(note), p.Width/3)
	text := lead + textfmt.Shorten(textfmt.Text(name), p.Width-length(lead)-length(note)-2)
	if note != "" {
		note = strings.Repeat(" ", max(min(column, p.Width-length(note))-length(text), 2)) + note
	}
	p.WriteString(p.bold(text) + note + "\n")
}

// fitNames shortens each name of a path that is wider than a line.
func fitNames(path string, width int) string {
	names := strings.Split(path, " > ")
	for i, name := range names {
		names[i] = textfmt.Shorten(textfmt.Text(name), max(width, 20))
	}
	return strings.Join(names, " > ")
}

// path writes callers on one line, leaving out the middle if need be. Where only
// addresses would be left, the nearest name stands in for the outermost caller.
func (p *page) path(indent string, frames cct.Path) {
	names := frames.Names()
	text := strings.Join(names, " > ")
	for skip := 2; length(indent+text) > p.Width && skip < len(names); skip++ {
		first := names[0]
		for i := 1; i < skip && !slices.ContainsFunc(frames[skip:], isNamed); i++ {
			if isNamed(frames[i]) {
				first = "... > " + names[i]
			}
		}
		text = first + " > ... > " + strings.Join(names[skip:], " > ")
	}
	if length(indent+text) > p.Width && len(names) > 1 {
		text = "... > " + names[len(names)-1]
	}
	p.line(indent, text)
}

func isNamed(f cct.Frame) bool { return !f.Unnamed }

// source quotes lines without their common indentation, and marks the hottest.
func (p *page) source(indent string, lines []blame.SourceLine, hot int) {
	texts, margin := make([]string, len(lines)), math.MaxInt
	for i, l := range lines {
		texts[i] = strings.ReplaceAll(l.Text, "\t", "    ")
		if strings.TrimSpace(texts[i]) != "" {
			margin = min(margin, len(texts[i])-len(strings.TrimLeft(texts[i], " ")))
		}
	}
	for i, l := range lines {
		mark := ' '
		if l.Line == hot {
			mark = '>'
		}
		digits := len(strconv.Itoa(lines[len(lines)-1].Line))
		if i > 0 && l.Line > lines[i-1].Line+1 {
			p.line(fmt.Sprintf("%s  %*s | ", indent, digits, ""), "...")
		}
		p.line(fmt.Sprintf("%s%c %*d | ", indent, mark, digits, l.Line), texts[i][min(margin, len(texts[i])):])
	}
}

// command is never wrapped or shortened, so that it can be pasted.
func (p *page) command(indent, purpose, command string) {
	p.WriteString(indent + purpose + ": " + command + "\n")
}

func (p *page) paragraph(indent, format string, args ...any) {
	hang := indent
	if indent != "" {
		hang += "  "
	}
	p.hanging(indent, hang, fmt.Sprintf(format, args...))
}

// hanging wraps text between words. The first line starts with lead, the others with indent.
func (p *page) hanging(lead, indent, text string) {
	line := textfmt.Text(lead)
	for i, word := range strings.Fields(textfmt.Text(text)) {
		switch {
		case i == 0:
		case length(line)+1+length(word) > p.Width:
			p.WriteString(line + "\n")
			line = indent
		default:
			line += " "
		}
		line += word
	}
	p.WriteString(line + "\n")
}

// paragraphs returns what write puts on a page, unwrapped.
func paragraphs(o Options, write func(*page)) []string {
	o.Width, o.Colour = math.MaxInt32, false
	p := newPage(o)
	write(p)
	var lines []string
	for line := range strings.Lines(p.String()) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
