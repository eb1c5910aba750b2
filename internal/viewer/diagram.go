package viewer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// mostListed keeps a menu of loops usable.
const mostListed = 200

// choice is an entry of the menu of the Loops or the Tasks pane. The first has no key.
type choice struct {
	Key   string    `json:"key"`
	Name  string    `json:"name"`
	Facts []string  `json:"facts"`
	Sel   views.Key `json:"sel"` // of its code, if it has any
}

func answerLoops(q *query) (any, error) {
	all, err := q.events.Loops()
	var choices []choice
	for i, l := range all[:min(len(all), mostListed)] {
		name := fmt.Sprintf("%s%s, %s wasted", q.events.Prefix(l.Rank),
			textfmt.ShortName(textfmt.Text(layout.LoopName(l)), 60), textfmt.Seconds(l.WasteSeconds))
		facts := []string{strings.Join(l.Path, " > ")}
		for _, d := range l.Diagnoses {
			facts = append(facts, d.Text)
		}
		if l.Best != nil {
			facts = append(facts, fmt.Sprintf("schedule(%v) is predicted to save %s.", l.Best.Schedule,
				textfmt.Seconds(l.Best.SavingSeconds)))
		}
		choices = append(choices, choice{keyOfChoice(i), name, texts(facts), q.keyOf(l.Context)})
	}
	return object{"choices": choices}, orNothing(err)
}

func answerTasks(q *query) (any, error) {
	_, err := q.events.FirstGraph(q.events.Ranks)
	var choices []choice
	for i, rank := range q.events.Ranks {
		choices = append(choices, choice{keyOfChoice(i), "rank " + strconv.Itoa(rank), []string{}, ""})
	}
	return object{"choices": choices}, orNothing(err)
}

func keyOfChoice(i int) string { return strings.TrimPrefix(strconv.Itoa(i), "0") }

// orNothing words a reason for an empty picture as the page does.
func orNothing(err error) error {
	if e, ok := errors.AsType[layout.EmptyError](err); ok {
		return nothing{textfmt.Text(e.Reason), strings.ToUpper(e.Remedy[:1]) + e.Remedy[1:] + "."}
	}
	return err
}

func answerDiagram(q *query) (any, error) {
	p, err := q.diagram()
	if err != nil {
		return nil, orNothing(err)
	}
	axes, groups := make([]object, len(p.Y)), make([]object, len(p.Groups))
	for i, a := range p.Y {
		axes[i] = describeAxis(a)
	}
	for i, g := range p.Groups {
		shapes := make([][]any, len(g.Shapes))
		for j, s := range g.Shapes {
			hint := p.Hints[i][j]
			shapes[j] = []any{s.X0, number(s.Y0), s.X1, number(s.Y1), textfmt.Text(s.Label), texts(hint.Tip), hint.Open}
		}
		groups[i] = object{"name": textfmt.Text(g.Name), "colour": fmt.Sprint(g.Colour),
			"ink": palette.TextOn(g.Colour).String(), "panel": g.Panel, "shapes": shapes,
			"form": map[plots.Form]string{plots.Box: "box", plots.Area: "area", plots.Line: "line",
				plots.Arrow: "arrow", plots.Mark: "mark"}[g.Form]}
	}
	return object{"title": textfmt.Text(p.Title), "subtitle": textfmt.Text(p.Subtitle), "note": textfmt.Text(p.Note),
		"x": describeAxis(p.X), "y": axes, "groups": groups, "whole": []float64{p.Whole.From, p.Whole.To}}, nil
}

func describeAxis(a plots.Axis) object {
	return object{"name": a.Name, "unit": a.Unit, "min": a.Min, "max": a.Max, "rows": texts(a.Rows)}
}

// diagram draws the parameter "kind" for the choice "of".
func (q *query) diagram() (*layout.Picture, error) {
	var w layout.Window
	if text := q.values.Get("window"); text != "" {
		from, to, _ := strings.Cut(text, "_")
		var errs [2]error
		w.From, errs[0] = strconv.ParseFloat(from, 64)
		w.To, errs[1] = strconv.ParseFloat(to, 64)
		if cmp.Or(errs[:]...) != nil || !(w.From < w.To) {
			return nil, badf("window is %q; give FROM_TO", text)
		}
		w.To = cmp.Or(w.To, math.SmallestNonzeroFloat64) // 0 would mean no end
	}
	switch kind := q.values.Get("kind"); kind {
	case "chunks", "iterations":
		return q.loopDiagram(kind, w)
	case "tasks", "steals", "graph":
		return q.taskDiagram(kind, w)
	case "steps":
		return layout.Steps(q.whole.report, w)
	default:
		return nil, badf("there is no diagram %q", kind)
	}
}

func (q *query) loopDiagram(kind string, w layout.Window) (*layout.Picture, error) {
	all, err := q.events.Loops()
	if err != nil {
		return nil, err
	}
	i, err := q.integer("of", 0, 0, len(all)-1)
	if err != nil {
		return nil, err
	}
	if kind == "chunks" {
		return layout.Chunks(all[i], w)
	}
	return layout.Iterations(all[i], w)
}

func (q *query) taskDiagram(kind string, w layout.Window) (*layout.Picture, error) {
	i, err := q.integer("of", 0, 0, len(q.events.Ranks)-1)
	if err != nil {
		return nil, err
	}
	g, err := q.events.Graph(q.events.Ranks[i])
	switch {
	case err != nil:
		return nil, err
	case kind == "tasks":
		return layout.Tasks(g, w)
	case kind == "steals":
		return layout.Steals(g, w)
	}
	return layout.Graph(g, q.values.Get("open"), w)
}
