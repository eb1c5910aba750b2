package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// tableColumn describes one column of a table.
type tableColumn struct {
	Title string // for people; "" keeps the column out of text and Markdown
	Field string // for programs; "" keeps it out of CSV
	Left  bool   // it holds words, not numbers
	// Wide marks the one column that is shortened to fit the terminal.
	Wide bool
	// Spare columns, the highest first, are dropped while the wide one is cramped;
	// those with 1 only if it is very cramped.
	Spare int
	// An Extra column is a spare one that goes without a word, if it is empty or
	// anything would be shortened.
	Extra bool
}

// A table is rows of cells, one for each column, with paragraphs around them that CSV omits.
type table struct {
	Before, After []string
	Columns       []tableColumn
	Rows          [][]tableCell
}

// write writes the table as text, CSV or Markdown.
func (t *table) write(w io.Writer, format Format, o Options) error {
	p := newPage(o)
	switch format {
	case AsCSV:
		return t.csv(w)
	case AsMarkdown:
		p.markdown(t)
	default:
		p.table(t)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (t *table) csv(w io.Writer) error {
	out := csv.NewWriter(w)
	var record []string
	for _, c := range t.Columns {
		if c.Field != "" {
			record = append(record, textfmt.Cell(textfmt.Text(c.Field)))
		}
	}
	_ = out.Write(record) // Error reports it
	for _, row := range t.Rows {
		record = record[:0]
		for i, cell := range row {
			switch {
			case t.Columns[i].Field == "":
			case cell.exact != nil:
				record = append(record, *cell.exact)
			default:
				record = append(record, textfmt.Cell(textfmt.Text(cell.Text)))
			}
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

// titled returns the indices of the columns for people.
func (t *table) titled() (shown []int) {
	for i, c := range t.Columns {
		if c.Title != "" && (!c.Extra || slices.ContainsFunc(t.Rows, func(row []tableCell) bool {
			return row[i].Text != ""
		})) {
			shown = append(shown, i)
		}
	}
	return shown
}

func (t *table) header() []tableCell {
	cells := make([]tableCell, len(t.Columns))
	for i, c := range t.Columns {
		cells[i] = tableCell{Text: c.Title, Strong: true}
	}
	return cells
}

// fit chooses the columns of a terminal, and their widths.
func (t *table) fit(width int) (shown, widths []int, dropped []string) {
	const roomy, least = 32, 8 // for the wide column
	shown, widths = t.titled(), make([]int, len(t.Columns))
	for _, row := range append([][]tableCell{t.header()}, t.Rows...) {
		for _, i := range shown {
			widths[i] = max(widths[i], length(row[i].Lead+textfmt.Text(row[i].Text+row[i].Note)))
		}
	}
	for {
		wide := slices.IndexFunc(t.Columns, func(c tableColumn) bool { return c.Wide })
		if !slices.Contains(shown, wide) {
			wide = -1
		}
		over := -width - 2
		for _, i := range shown {
			over += widths[i] + 2
		}
		spare := slices.MaxFunc(shown, func(a, b int) int { return t.Columns[a].Spare - t.Columns[b].Spare })
		enough := roomy * min(t.Columns[spare].Spare, 2) / 2
		if over <= 0 || t.Columns[spare].Spare == 0 ||
			wide >= 0 && widths[wide]-over >= enough && !t.Columns[spare].Extra {
			if over > 0 && wide >= 0 {
				widths[wide] = max(widths[wide]-over, least)
			}
			return shown, widths, dropped
		}
		shown = slices.DeleteFunc(shown, func(i int) bool { return i == spare })
		if !t.Columns[spare].Extra {
			dropped = append(dropped, t.Columns[spare].Title)
		}
	}
}

func (p *page) table(t *table) {
	for _, text := range t.Before {
		p.paragraph("", "%s", text)
	}
	after := t.After
	if len(t.Rows) > 0 {
		if len(t.Before) > 0 {
			p.blank()
		}
		shown, widths, dropped := t.fit(p.Width)
		for _, row := range append([][]tableCell{t.header()}, t.Rows...) {
			var cells []string
			for _, i := range shown {
				cells = append(cells, p.cell(row[i], widths[i], t.Columns[i].Left))
			}
			p.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
		}
		if len(dropped) > 0 {
			after = append(slices.Clone(after),
				"No room for: "+strings.Join(dropped, ", ")+". Widen the terminal, or use --format csv.")
		}
	}
	if len(after) > 0 {
		p.blank()
	}
	for _, text := range after {
		p.paragraph("", "%s", text)
	}
}

func (p *page) cell(c tableCell, width int, left bool) string {
	const least = 20 // of a text that keeps its note
	text, note, room := textfmt.Text(c.Text), textfmt.Text(c.Note), width-length(c.Lead)
	if room-length(note) < min(length(text), least) {
		note = ""
	}
	text = textfmt.Shorten(c.Lead+textfmt.ShortName(text, max(room-length(note), 5))+note, width)
	padding := strings.Repeat(" ", width-length(text))
	if c.Strong {
		text = p.bold(text)
	}
	if left {
		return text + padding
	}
	return padding + text
}

// writeTables writes several, with a blank line between them.
func writeTables(w io.Writer, tables []*table, format Format, o Options) error {
	for i, t := range tables {
		if i > 0 {
			if _, err := io.WriteString(w, "\n"); err != nil {
				return err
			}
		}
		if err := t.write(w, format, o); err != nil {
			return err
		}
	}
	return nil
}

// csvTable returns a table for programs alone, with the fields that spaces part.
func csvTable(fields string) *table {
	t := &table{}
	for field := range strings.FieldsSeq(fields) {
		t.Columns = append(t.Columns, tableColumn{Field: field})
	}
	return t
}
