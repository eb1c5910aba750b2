// Package report words a verdict for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

// Options shape a text report.
type Options struct {
	Input  string // how commands name the result
	Flags  string // those that narrowed the analysis, each after a space
	Width  int    // of the terminal; 0 for the usual
	Colour bool
	// Stretch and Chosen say that the analysis was narrowed in time, and to some workers.
	Stretch, Chosen bool
	// Several says that there were more inputs, which other commands take only once merged.
	Several bool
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
	p.paragraph("", "%s", subject(r, o))
	p.blank()
	p.verdict(r)
	findings := r.Findings
	if o.Brief {
		findings = findings[:min(len(findings), 1)]
	}
	for i, f := range findings {
		p.blank()
		p.finding(i+1, f, r)
	}
	if !o.Brief {
		p.groups(r.Groups)
		p.otherWaiting(r)
		p.blank()
		p.figures(r)
	}
	p.warnings(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

// subject says what was analysed.
func subject(r *blame.Report, o Options) string {
	stretch := human.Seconds(r.ElapsedSeconds)
	if r.FromSeconds > 0 {
		stretch += ", from " + human.Seconds(r.FromSeconds) + " on"
	} else if o.Stretch {
		stretch = "the first " + stretch
	}
	return fmt.Sprintf("%s: %s, %s", r.Program, shape(r), stretch)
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
	whole := "the run"
	if p.Stretch {
		whole = "this stretch"
	}
	saving := fmt.Sprintf("%s (%s of %s)", withError(r.WasteSeconds, r.WasteErrorSeconds), share, whole)
	switch {
	case r.TooShort():
		p.strong(strings.ToUpper(whole[:1]) + whole[1:] + " is too short to judge.")
	case r.Workers == 1 && p.Chosen:
		p.strong("Only one worker was chosen, so there is nothing to compare.")
	case r.Workers == 1:
		p.strong("There was only one worker, so there is nothing to balance.")
	case len(r.Findings) == 0:
		if r.Method == "profiles" {
			p.strong("No imbalance stands out in the workers' totals.")
		} else {
			p.strong("No imbalance stands out from the noise.")
		}
		p.paragraph("", "Balancing would save about %s.", saving)
	default:
		p.strong("Balancing would save " + saving + ".")
		if isHybrid(r) {
			p.paragraph("", "Of that, %s lies between ranks and %s among the threads of a rank.",
				human.Seconds(r.BetweenRanksSeconds), human.Seconds(r.WithinRankSeconds))
		}
	}
}

func (p *page) finding(number int, f blame.Finding, r *blame.Report) {
	lead := fmt.Sprintf("%d. %-7s  ", number, human.Seconds(f.WasteSeconds))
	indent := strings.Repeat(" ", len(lead))
	name := title(f.Path)
	if f.Kind == blame.Unresolved {
		name = "somewhere in " + name
	}
	p.heading(lead, name, cct.Position{File: f.File, Line: f.Line}.String())
	p.path(indent, f.Path)
	p.paragraph(indent, "%s: %s", nature(f, isHybrid(r)), withError(f.WasteSeconds, f.WasteErrorSeconds))
	waiters, verb := "the others", "wait"
	switch {
	case f.Kind == blame.Unresolved:
		p.paragraph(indent, "the late worker changes as often as samples are taken, so they cannot show the code at fault")
	case f.Kind == blame.Lock:
		p.paragraph(indent, "the mean worker spends %s here", human.Seconds(f.MeanSeconds))
	case f.Kind == blame.Serial && f.Trend == blame.Rotating:
		p.paragraph(indent, "one worker at a time runs this, not always the same; the mean one spends %s here", human.Seconds(f.MeanSeconds))
	case f.Trend == blame.Rotating:
		p.paragraph(indent, "a different worker is late from step to step; the mean one spends %s here", human.Seconds(f.MeanSeconds))
	case len(f.Heaviest) > 0 && f.Heaviest[0].Seconds-f.MeanSeconds < f.WasteSeconds/2 && f.Trend == blame.Drifting:
		p.paragraph(indent, "the late worker changes over the run; the mean one spends %s here", human.Seconds(f.MeanSeconds))
	case len(f.Heaviest) > 0:
		spends := "spends"
		if isPlural(f.Late) {
			spends = "spend"
		}
		if !oneWorker.MatchString(f.Late) {
			spends += " up to"
		}
		p.paragraph(indent, "%s %s %s here; the mean is %s", f.Late, spends, human.Seconds(f.Heaviest[0].Seconds), human.Seconds(f.MeanSeconds))
		if waiters = f.Waiters; !isPlural(waiters) {
			verb = "waits"
		}
	}
	switch {
	case len(f.WaitsIn) == 0:
	case site(f.WaitsIn[0]) == absent && holdsNoWaiting(r):
		p.paragraph(indent, "the input does not show where %s %s for it", waiters, verb)
	case site(f.WaitsIn[0]) == absent:
		p.paragraph(indent, "meanwhile %s %s not started yet, or ended already", waiters, map[string]string{"wait": "have", "waits": "has"}[verb])
	default:
		p.paragraph(indent, "%s %s for it %s", waiters, verb, site(f.WaitsIn[0]))
	}
	if f.AloneSeconds < f.WasteSeconds {
		p.paragraph(indent, "curing this alone saves only %s: another worker is nearly as late for another reason", human.Seconds(f.AloneSeconds))
	}
	p.source(indent, f.Source, f.HotLine)
	purpose, input := "plot it", human.Word(p.Input)
	if p.Several {
		purpose, input = "merge into DB, and plot it", "DB"
	}
	p.command(indent, purpose, fmt.Sprintf("hpcimb plot %s%s --context %d", input, p.Flags, f.Context))
	p.paragraph(indent, "try: %s", f.Advice)
}

// nature says what kind of waste a finding is, and among whom.
func nature(f blame.Finding, hybrid bool) string {
	text := strings.TrimSpace(f.Trend + " " + f.Kind)
	switch f.Kind {
	case blame.Serial:
		text = "serial code"
	case blame.Lock:
		text = "waiting for a lock"
	case blame.Unresolved:
		text = "unresolved imbalance"
	}
	switch {
	case !hybrid:
	case f.WithinRankSeconds == 0:
		text += " between ranks"
	case f.BetweenRanksSeconds == 0:
		text += " within ranks"
	default:
		text += fmt.Sprintf(", %s between ranks and %s within", human.Seconds(f.BetweenRanksSeconds), human.Seconds(f.WithinRankSeconds))
	}
	if f.Group != "" {
		text += " among " + f.Group
	}
	return text
}

// holdsNoWaiting reports whether the input lacks the time that workers wait, which
// then looks as if they were absent.
func holdsNoWaiting(r *blame.Report) bool {
	return slices.ContainsFunc(r.Warnings, func(w cct.Warning) bool { return w.Code == "cpu_only" || w.Code == "no_order" })
}

// place is like site, but claims no absence that the input cannot show.
func place(r *blame.Report, path []string) string {
	if site(path) == absent && holdsNoWaiting(r) {
		return "in time that the input does not show"
	}
	return site(path)
}

func isHybrid(r *blame.Report) bool { return r.Ranks > 1 && r.Workers > r.Ranks }

func (p *page) groups(groups []blame.GroupSummary) {
	if len(groups) == 0 {
		return
	}
	p.blank()
	p.paragraph("", "Workers have different roles, and are compared only within these groups (see --group):")
	for _, g := range groups {
		p.paragraph("   ", "%s: %s, at work for %s on average", g.Name, human.Count(g.Workers, "worker"), human.Seconds(g.MeanSeconds))
	}
}

var (
	oneWorker = regexp.MustCompile(`^(rank [\d,]+|thread [\d,]+|rank [\d,]+ thread [\d,]+)$`)
	singular  = regexp.MustCompile(`^(rank|thread|every) `)
)

// isPlural goes by grammar: "thread 0 of every rank" waits, and "ranks 0-3" wait.
func isPlural(workers string) bool {
	return !singular.MatchString(workers) || strings.Contains(workers, " and rank ")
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

const absent = "before starting or after ending"

// absences words the places that are no code.
var absences = map[string]string{
	"[no thread]":                       absent,
	"[idle thread]":                     "in the runtime's thread pool",
	"[not started or already finished]": absent,
}

// site names a place by its last two frames that are no loops.
func site(path []string) string {
	path = slices.DeleteFunc(slices.Clone(path), func(name string) bool { return strings.HasPrefix(name, "loop at ") })
	if len(path) == 1 && strings.HasPrefix(path[0], "[") {
		if words, ok := absences[path[0]]; ok {
			return words
		}
		return "in " + path[0]
	}
	return "in " + strings.Join(path[max(len(path)-2, 0):], " > ")
}

func (p *page) otherWaiting(r *blame.Report) {
	const shown, narrow = 5, 72
	list := r.OtherWaiting
	if len(list) == 0 {
		return
	}
	p.blank()
	if r.Method == "profiles" && r.Workers > 1 {
		p.paragraph("", "Other waiting, in which an imbalance that moves between workers may hide:")
	} else {
		p.paragraph("", "Waiting that balancing would not cure:")
	}
	for _, w := range list[:min(len(list), shown)] {
		where := place(r, w.Path)
		if w.Kind == blame.Dependency {
			where = "on " + strings.TrimPrefix(where, "in ")
		}
		lead := fmt.Sprintf("   %-18s  %-13s  ", withError(w.Seconds, w.ErrorSeconds), w.Kind)
		if p.Width < narrow {
			p.line(lead, "")
			lead = "     "
		}
		p.line(lead, where)
	}
	if len(list) > shown {
		p.line("   ", fmt.Sprintf("and %d smaller, listed by --format json", len(list)-shown))
	}
}

func (p *page) figures(r *blame.Report) {
	e, q := r.Efficiency, r.Quality
	p.paragraph("", "Parallel efficiency %s = load balance %s x communication %s, each +- %s.",
		human.Percent(e.Parallel), human.Percent(e.LoadBalance), human.Percent(e.Communication), human.Percent(e.Error))
	if isHybrid(r) {
		p.paragraph("", "It is also %s between ranks x %s within them.", human.Percent(e.BetweenRanks), human.Percent(e.WithinRank))
	}
	samples := human.Count(int(q.Samples), "sample")
	if p.Stretch || p.Chosen {
		samples = "the whole run has " + samples
	}
	facts := []string{fmt.Sprintf("From %s: %s at %s Hz, %s unwound", r.Method, samples,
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
