// Package report writes what the commands found, for people and for programs. Each
// command and view has one function here, which takes a [Format].
//
// Text is laid out on a page, tables become text, CSV or Markdown, and json.go has
// what all JSON shares. The analyses themselves are in packages of their own. The subpackages have
// the sentences that others need too: advice, those that a verdict stores, and caption, those that show it.
package report

import (
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/report/caption"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	AsText     Format = "text"
	AsJSON     Format = "json"
	AsCSV      Format = "csv"
	AsMarkdown Format = "markdown"
	AsDot      Format = "dot" // Graphviz's, for the graph of tasks
)

// Options shape a text report.
type Options struct {
	Input  string // how commands name the result
	Flags  string // those that narrowed the analysis, each after a space
	Width  int    // of the terminal; 0 for the usual
	Colour bool
	// Stretch and Chosen say that the analysis was narrowed in time, and to some workers.
	Stretch, Chosen bool
	// Several says that there were more inputs, which may be too many to repeat.
	Several bool
	// Brief keeps the verdict, the first finding and the warnings.
	Brief bool
}

func (o Options) scope() caption.Scope { return caption.Scope{Stretch: o.Stretch, Chosen: o.Chosen} }

// Setting is what a view was made from.
type Setting struct {
	Verdict     *blame.Report
	Focus, Hide []string // as the user named them
	Internals   bool
}

// narrowing words the focus and what is hidden.
func (s Setting) narrowing() (text string) {
	if len(s.Focus) > 0 {
		text += ", within " + strings.Join(s.Focus, " and ")
	}
	if len(s.Hide) > 0 {
		text += ", hiding " + strings.Join(s.Hide, " and ")
	}
	return text
}
