package report

// The words of a verdict, which the text and the viewer share. They may hold
// any name from the data, so whoever shows them applies [human.Text].

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

// Shape counts the ranks and threads.
func Shape(r *blame.Report) string {
	switch {
	case r.Ranks <= 1:
		return human.Count(r.Workers, "thread")
	case r.Workers%r.Ranks == 0:
		return human.Count(r.Ranks, "rank") + " x " + human.Count(r.Workers/r.Ranks, "thread")
	}
	return human.Count(r.Workers, "thread") + " in " + human.Count(r.Ranks, "rank")
}

func (o Options) whole() string {
	if o.Stretch {
		return "this stretch"
	}
	return "the run"
}

// Share words the waste as a part of what was analysed.
func Share(r *blame.Report, o Options) string {
	whole := o.whole()
	if r.PausedSeconds > 0 {
		whole = "the measured time"
	}
	return human.Percent(r.WasteSeconds/max(r.ElapsedSeconds, 1e-9)) + " of " + whole
}

// Outcome says why there is no saving to report, or is "" if there is one.
func Outcome(r *blame.Report, o Options) string {
	switch {
	case r.TooShort():
		return strings.ToUpper(o.whole()[:1]) + o.whole()[1:] + " is too short to judge"
	case r.Workers == 1 && o.Chosen:
		return "Only one worker was chosen, so there is nothing to compare"
	case r.Workers == 1:
		return "There was only one worker, so there is nothing to balance"
	case len(r.Findings) > 0:
		return ""
	case r.Method == "profiles":
		return "No imbalance stands out in the workers' totals"
	}
	return "No imbalance stands out from the noise"
}

// Split words the two parts of a hybrid program's waste.
func Split(between, within float64) string {
	return human.Seconds(between) + " lies between ranks and " + human.Seconds(within) + " among the threads of a rank"
}

// Title names a finding's code.
func Title(f blame.Finding) string {
	if f.Kind == blame.Unresolved {
		return "somewhere in " + title(f.Path)
	}
	return title(f.Path)
}

// Fact is one sentence about a finding, with a word for its topic.
type Fact struct{ Topic, Text string }

// Facts says who is late, who waits where, and what curing the finding alone would save.
func Facts(f blame.Finding, r *blame.Report) (facts []Fact) {
	late, waiters := lateness(f)
	if late != "" {
		facts = append(facts, Fact{"Work", late})
	}
	if f.Follows != nil {
		facts = append(facts, Fact{"Value", Following(f.Follows)})
	}
	if len(f.WaitsIn) > 0 {
		facts = append(facts, Fact{"Waiting", waiting(r, waiters, site(f.WaitsIn[0]))})
	}
	if f.AloneSeconds < f.WasteSeconds {
		facts = append(facts, Fact{"Alone", "curing this alone saves only " + human.Seconds(f.AloneSeconds) +
			": another worker is nearly as late for another reason"})
	}
	return facts
}

// lateness words who spends how long in a finding's code, and names those who wait for them.
func lateness(f blame.Finding) (late, waiters string) {
	const others = "the others"
	mean := "spends " + human.Seconds(f.MeanSeconds) + " here"
	switch {
	case f.Kind == blame.Unresolved:
		return "the late worker changes as often as samples are taken, so they cannot show the code at fault", others
	case f.Kind == blame.Lock && f.MeanSeconds == 0: // the code is the wait itself, and the holder is unknown
		return "", "the workers"
	case f.Kind == blame.Lock:
		return "the mean worker " + mean, others
	case f.Kind == blame.Serial && f.Trend == blame.Rotating:
		return "one worker at a time runs this, not always the same; the mean one " + mean, others
	case f.Trend == blame.Rotating:
		return "a different worker is late from step to step; the mean one " + mean, others
	case len(f.Heaviest) == 0:
		return "", others
	case f.Trend == blame.Drifting && f.Heaviest[0].Seconds-f.MeanSeconds < f.WasteSeconds/2:
		return "the late worker changes over the run; the mean one " + mean, others
	}
	spends := "spends"
	if isPlural(f.Late) {
		spends = "spend"
	}
	if !oneWorker.MatchString(f.Late) {
		spends += " up to"
	}
	return fmt.Sprintf("%s %s %s here; the mean is %s", f.Late, spends, human.Seconds(f.Heaviest[0].Seconds), human.Seconds(f.MeanSeconds)), f.Waiters
}

func waiting(r *blame.Report, waiters, where string) string {
	wait, have := " waits", " has"
	if isPlural(waiters) {
		wait, have = " wait", " have"
	}
	switch {
	case where != absent:
		return waiters + wait + " for it " + where
	case holdsNoWaiting(r.Warnings):
		return "the input does not show where " + waiters + wait + " for it"
	}
	return "meanwhile " + waiters + have + " not started yet, or ended already"
}

// Group words the workers of one role.
func Group(g blame.GroupSummary) string {
	return fmt.Sprintf("%s: %s, at work for %s on average", g.Name, human.Count(g.Workers, "worker"), human.Seconds(g.MeanSeconds))
}

// WaitingTitle heads the waiting that is no finding's.
func WaitingTitle(r *blame.Report) string {
	if r.Method == "profiles" && r.Workers > 1 {
		return "Other waiting, in which an imbalance that moves between workers may hide"
	}
	return "Waiting that balancing would not cure"
}

// Where says where such waiting happens or, of a dependency, on what.
func Where(r *blame.Report, w blame.Waiting) string {
	where := place(r.Warnings, w.Path)
	for _, other := range r.OtherWaiting {
		if caller := lastCaller(w.Path, other.Path); caller != "" && other.Kind == w.Kind && site(other.Path) == where {
			where = "in " + caller + " > ... > " + title(w.Path)
		}
	}
	if w.Kind == blame.Dependency {
		return "on " + strings.TrimPrefix(where, "in ")
	}
	return where
}

// Nature says what kind of waste a finding is, and among whom.
func Nature(f blame.Finding, hybrid bool) string {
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
func holdsNoWaiting(warnings []cct.Warning) bool {
	return slices.ContainsFunc(warnings, func(w cct.Warning) bool { return w.Code == "cpu_only" || w.Code == cct.NoOrder })
}

// place is like site, but claims no absence that the input cannot show.
func place(warnings []cct.Warning, path []string) string {
	if site(path) == absent && holdsNoWaiting(warnings) {
		return "in time that the input does not show"
	}
	return site(path)
}

// IsHybrid reports whether there are several ranks, and threads within them.
func IsHybrid(r *blame.Report) bool { return r.Ranks > 1 && r.Workers > r.Ranks }

var (
	oneWorker = regexp.MustCompile(`^(rank [\d,]+|thread [\d,]+|rank [\d,]+ thread [\d,]+)$`)
	singular  = regexp.MustCompile(`^(rank|thread|every) `)
)

// isPlural goes by grammar: "thread 0 of every rank" waits, and "ranks 0-3" wait.
func isPlural(workers string) bool {
	return !singular.MatchString(workers) || strings.Contains(workers, " and rank ")
}

// interpreter matches the functions through which CPython runs a script, a thread or a call.
var interpreter = regexp.MustCompile(`^_?Py(_\w*Main|Eval_\w+|Run_\w+|Object_\w*[cC]all\w*)$`)

// title names a finding; a loop goes by its function too.
func title(path []string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if !human.IsLoop(path[i]) {
			if i == len(path)-1 {
				return interpreter.ReplaceAllString(path[i], "Python code (in $0)")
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
	"[no goroutine]":                    "in Go's scheduler, with no goroutine to run",
	"[uneven time slices]":              "while the last of equal goroutines use up their time slices",
	"[not started or already finished]": absent,
}

// site names a place by its last two frames that are no loops.
func site(path []string) string {
	path = human.WithoutLoops(path)
	if len(path) == 1 && strings.HasPrefix(path[0], "[") {
		if words, ok := absences[path[0]]; ok {
			return words
		}
		return "in " + path[0]
	}
	return "in " + strings.Join(path[max(len(path)-2, 0):], " > ")
}
