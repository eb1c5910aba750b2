package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/structure"
)

// StructureText writes a binary's functions for people, each as soon as it is
// known, with its inlined calls and loops indented below it.
func StructureText(ctx context.Context, w io.Writer, d *structure.Description) error {
	facts := "with debug data"
	if !d.Debug {
		facts = "no debug data, so no lines or inlined calls (compile with -g, or give --debug-dir)"
	}
	if d.BuildID != "" {
		facts = "build id " + d.BuildID + ", " + facts
	}
	if _, err := fmt.Fprintf(w, "%s: %s\n", textfmt.Text(d.Path), facts); err != nil {
		return err
	}
	var text []byte
	for function, err := range d.Functions(ctx) {
		if err != nil {
			return err
		}
		text = appendNode(append(text[:0], '\n'), function, "")
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func appendNode(text []byte, n *structure.Node, indent string) []byte {
	f, title := n.Frame, n.Frame.Name
	if f.Kind == cct.Inlined {
		title = "inlined " + title
	}
	if source := f.Source.String(); source != "" && !strings.HasSuffix(title, " at "+source) {
		title += " (" + source + ")"
	}
	if f.Call.File != "" {
		title += ", called at " + f.Call.String()
	}
	if f.Kind != cct.Inlined && f.Symbol != "" && f.Symbol != f.Name {
		title += " [" + f.Symbol + "]"
	}
	text = append(append(append(text, indent...), textfmt.Text(title)...), ' ')
	for _, r := range n.Ranges {
		text = appendRange(text, r)
	}
	text, indent = append(text, '\n'), indent+"  "
	lines := slices.Clone(n.Lines)
	slices.SortStableFunc(lines, func(a, b structure.Line) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	for i, line := range lines {
		if i == 0 || line.Position != lines[i-1].Position {
			text = append(append(append(text, indent...), textfmt.Text(line.String())...), ' ')
		}
		text = appendRange(text, line.Range)
		if i+1 == len(lines) || line.Position != lines[i+1].Position {
			text = append(text, '\n')
		}
	}
	for _, child := range n.Children {
		text = appendNode(text, child, indent)
	}
	return text
}

func appendRange(text []byte, r structure.Range) []byte {
	text = strconv.AppendUint(append(text, " 0x"...), r.Start, 16)
	return strconv.AppendUint(append(text, "-0x"...), r.End, 16)
}

type jsonNode struct {
	Kind     string      `json:"kind"`
	Name     string      `json:"name"`
	Symbol   string      `json:"symbol,omitempty"`
	File     string      `json:"file,omitempty"`
	Line     int         `json:"line,omitempty"`
	CallFile string      `json:"call_file,omitempty"`
	CallLine int         `json:"call_line,omitempty"`
	Ranges   []jsonRange `json:"ranges"`
	Lines    []jsonLine  `json:"lines,omitempty"`
	Children []jsonNode  `json:"children,omitempty"`
}

type jsonRange struct {
	Start uint64 `json:"start"`
	End   uint64 `json:"end"`
}

type jsonLine struct {
	jsonRange
	File string `json:"file"`
	Line int    `json:"line"`
}

// StructureJSON writes a binary's functions as one JSON object, with each
// function on a line of its own, written as soon as it is known.
func StructureJSON(ctx context.Context, w io.Writer, d *structure.Description) error {
	path, err := json.Marshal(d.Path)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, `{"schema":%d,"binary":%s,"build_id":%q,"debug":%t,"functions":[`+"\n",
		blame.Schema, path, d.BuildID, d.Debug); err != nil {
		return err
	}
	encoder, separator := json.NewEncoder(w), ""
	encoder.SetEscapeHTML(false)
	for function, err := range d.Functions(ctx) {
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, separator); err != nil {
			return err
		}
		if err := encoder.Encode(newJSONNode(function)); err != nil {
			return err
		}
		separator = ","
	}
	_, err = io.WriteString(w, "]}\n")
	return err
}

func newJSONNode(n *structure.Node) jsonNode {
	f := n.Frame
	j := jsonNode{Ranges: []jsonRange{}, Kind: f.Kind.String(), Name: f.Name, Symbol: f.Symbol,
		File: f.Source.File, Line: f.Source.Line, CallFile: f.Call.File, CallLine: f.Call.Line}
	for _, r := range n.Ranges {
		j.Ranges = append(j.Ranges, jsonRange(r))
	}
	for _, line := range n.Lines {
		j.Lines = append(j.Lines, jsonLine{jsonRange(line.Range), line.File, line.Line})
	}
	for _, child := range n.Children {
		j.Children = append(j.Children, newJSONNode(child))
	}
	return j
}
