// Package report words a verdict for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

// Options shape a text report.
type Options struct {
	Input  string // how commands name the result
	Width  int    // of the terminal; 0 for the usual
	Colour bool
	// Brief keeps the verdict, the first finding and the warnings.
	Brief bool
}

// JSON writes a value for programs.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Text writes the verdict for people, the answer first.
func Text(w io.Writer, r *blame.Report, o Options) error {
	p := newPage(o)
	p.paragraph("", "%s: %s, %s", r.Program, shape(r), human.Seconds(r.ElapsedSeconds))
	p.blank()
	p.verdict(r)
	findings := r.Findings
	if o.Brief {
		findings = findings[:min(len(findings), 1)]
	}
	for i, f := range findings {
		p.blank()
		p.finding(i+1, f)
	}
	if !o.Brief {
		p.otherWaiting(r.OtherWaiting)
		p.blank()
		p.figures(r)
	}
	p.warnings(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

func shape(r *blame.Report) string {
	switch {
	case r.Ranks <= 1:
		return human.Count(r.Workers, "thread")
	case r.Workers%r.Ranks == 0:
		return human.Count(r.Ranks, "rank") + " x " + human.Count(r.Workers/r.Ranks, "thread")
	}
	return human.Count(r.Workers, "thread") + " in " + human.Count(r.Ranks, "rank")
}

func withError(seconds, margin float64) string {
	return human.Seconds(seconds) + " +- " + human.Seconds(margin)
}

func (p *page) verdict(r *blame.Report) {
	share := human.Percent(r.WasteSeconds / max(r.ElapsedSeconds, 1e-9))
	switch {
	case slices.ContainsFunc(r.Warnings, func(w cct.Warning) bool { return w.Code == "few_samples" }):
		p.strong("The run is too short to judge.")
	case r.Workers == 1:
		p.strong("There was only one worker, so there is nothing to balance.")
	case len(r.Findings) == 0:
		p.strong("No imbalance stands out from the noise.")
		p.paragraph("", "Balancing would save about %s (%s of the run).", withError(r.WasteSeconds, r.WasteErrorSeconds), share)
	default:
		p.strong(fmt.Sprintf("Balancing would save %s (%s of the run).", withError(r.WasteSeconds, r.WasteErrorSeconds), share))
	}
}

func (p *page) finding(number int, f blame.Finding) {
	lead := fmt.Sprintf("%d. %-7s  ", number, human.Seconds(f.WasteSeconds))
	indent := strings.Repeat(" ", len(lead))
	p.heading(lead, title(f.Path), cct.Position{File: f.File, Line: f.Line}.String())
	p.path(indent, f.Path)
	if len(f.Heaviest) > 0 {
		verb := "spends"
		if isPlural(f.Late) {
			verb = "spend up to"
		}
		p.paragraph(indent, "%s: %s %s %s here; the mean is %s", f.Kind, f.Late, verb, human.Seconds(f.Heaviest[0].Seconds), human.Seconds(f.MeanSeconds))
	}
	if len(f.WaitsIn) > 0 {
		verb := "waits"
		if isPlural(f.Waiters) {
			verb = "wait"
		}
		p.paragraph(indent, "%s %s for it %s", f.Waiters, verb, site(f.WaitsIn[0]))
	}
	p.source(indent, f.Source, f.HotLine)
	p.command(indent, "plot it", fmt.Sprintf("hpcimb plot %s --context %d", human.Word(p.Input), f.Context))
}

func isPlural(workers string) bool {
	return strings.Contains(workers, "ranks") || strings.Contains(workers, "threads") || strings.Contains(workers, "every")
}

// title names a finding; a loop goes by its function too.
func title(path []string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if !strings.HasPrefix(path[i], "loop at ") {
			if i == len(path)-1 {
				return path[i]
			}
			return "loop in " + path[i]
		}
	}
	return strings.Join(path, " > ")
}

// site names a place by its last two frames that are no loops.
func site(path []string) string {
	path = slices.DeleteFunc(slices.Clone(path), func(name string) bool { return strings.HasPrefix(name, "loop at ") })
	if len(path) == 1 && strings.HasPrefix(path[0], "[") {
		return "(" + strings.Trim(path[0], "[]") + ")"
	}
	return "in " + strings.Join(path[max(len(path)-2, 0):], " > ")
}

func (p *page) otherWaiting(list []blame.Waiting) {
	const shown = 5
	if len(list) == 0 {
		return
	}
	p.blank()
	p.paragraph("", "Waiting that balancing would not cure:")
	for _, w := range list[:min(len(list), shown)] {
		where := site(w.Path)
		if w.Kind == blame.Dependency {
			where = "on " + strings.TrimPrefix(where, "in ")
		}
		p.line(fmt.Sprintf("   %-18s  %-13s  ", withError(w.Seconds, w.ErrorSeconds), w.Kind), where)
	}
	if len(list) > shown {
		p.line("   ", fmt.Sprintf("and %d smaller, listed by --format json", len(list)-shown))
	}
}

func (p *page) figures(r *blame.Report) {
	e, q := r.Efficiency, r.Quality
	p.paragraph("", "Parallel efficiency %s = load balance %s x communication %s.",
		human.Percent(e.Parallel), human.Percent(e.LoadBalance), human.Percent(e.Communication))
	facts := []string{fmt.Sprintf("From %s: %s at %s Hz, %s unwound", r.Method, human.Count(int(q.Samples), "sample"),
		human.Significant(q.RateHz), human.Percent(q.Unwound))}
	if q.ExcludedThreads > 0 {
		facts = append(facts, human.Count(q.ExcludedThreads, "helper thread")+" left out")
	}
	if q.DroppedContexts > 0 {
		facts = append(facts, human.Count(q.DroppedContexts, "negligible context")+" folded into callers")
	}
	for _, cause := range slices.Sorted(maps.Keys(q.Lost)) {
		facts = append(facts, fmt.Sprintf("%s: %d", strings.ReplaceAll(cause, "_", " "), q.Lost[cause]))
	}
	p.paragraph("", "%s.", strings.Join(facts, "; "))
}

// warnings shows a few of each code: a thousand ranks can have the same fault.
func (p *page) warnings(list []cct.Warning) {
	const each = 3
	if len(list) > 0 {
		p.blank()
	}
	seen := map[string]int{}
	for _, w := range list {
		if seen[w.Code]++; seen[w.Code] <= each {
			p.hanging("warning ("+w.Code+"): ", "  ", w.Message)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(seen)) {
		if seen[code] > each {
			p.hanging("warning ("+code+"): ", "  ", fmt.Sprintf("%d more, listed by --format json", seen[code]-each))
		}
	}
}
