package report

import (
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// markup matches what Markdown, or GitHub's dialect of it, could act on within a line.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#@]|://|www\\.")

// escape makes a text stay text in Markdown.
func escape(text string) string {
	return markup.ReplaceAllStringFunc(textfmt.Text(text), func(found string) string {
		return found[:len(found)-1] + `\` + found[len(found)-1:]
	})
}

func (p *page) markdown(t *table) {
	var blocks []string
	for _, text := range t.Before {
		blocks = append(blocks, escape(text))
	}
	if len(t.Rows) > 0 {
		var titles, rules []string
		for _, i := range t.titled() {
			titles = append(titles, escape(t.Columns[i].Title))
			rules = append(rules, map[bool]string{true: ":--", false: "--:"}[t.Columns[i].Left])
		}
		line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
		lines := []string{line(titles), line(rules)}
		for _, row := range t.Rows {
			var cells []string
			for _, i := range t.titled() {
				cells = append(cells, markdownCell(row[i]))
			}
			lines = append(lines, line(cells))
		}
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	for _, text := range t.After {
		blocks = append(blocks, escape(text))
	}
	p.WriteString(strings.Join(blocks, "\n\n") + "\n")
}

func markdownCell(c tableCell) string {
	const longest = 160 // a page has no room for a template's kilobytes either
	text := escape(strings.TrimSpace(textfmt.ShortName(textfmt.Text(c.Text), longest)))
	if c.Strong && text != "" {
		text = "**" + text + "**"
	}
	return strings.ReplaceAll(escape(c.Lead), " ", "&nbsp;") + text + escape(c.Note)
}
