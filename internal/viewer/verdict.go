package viewer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

// warningsOfAKind is how many are shown of each code: a thousand ranks can have the same fault.
const warningsOfAKind = 3

func answerVerdict(q *query) (any, error) {
	r, whole := q.report, "the run"
	if q.scope != q.whole {
		whole = "this stretch"
	}
	findings, waiting, groups := []object{}, []object{}, []string{}
	for _, f := range r.Findings {
		findings = append(findings, object{
			"sel": q.keyOf(f.Context), "name": findingName(f), "kind": strings.TrimSpace(f.Trend + " " + f.Kind),
			"where": human.Text(cct.Position{File: f.File, Line: f.Line}.String()), "path": texts(f.Path), "callers": callersOf(f.Path),
			"seconds": number(f.WasteSeconds), "error": number(f.WasteErrorSeconds), "facts": facts(f, isHybrid(r)),
		})
	}
	for _, w := range r.OtherWaiting {
		waiting = append(waiting, object{"kind": w.Kind, "path": functions(w.Path), "seconds": number(w.Seconds), "error": number(w.ErrorSeconds)})
	}
	for _, g := range r.Groups {
		groups = append(groups, fmt.Sprintf("%s: %s, at work for %s on average", human.Text(g.Name), human.Count(g.Workers, "worker"), human.Seconds(g.MeanSeconds)))
	}
	waitingTitle := "Waiting that balancing would not cure"
	if r.Method == "profiles" && r.Workers > 1 {
		waitingTitle = "Other waiting, in which an imbalance that moves between workers may hide"
	}
	headline, detail := headline(r, whole)
	return object{
		"headline": headline, "detail": detail, "waste": number(r.WasteSeconds), "efficiencies": efficiencies(r),
		"findings": findings, "waitingTitle": waitingTitle, "waiting": waiting, "groups": groups, "warnings": warnings(r.Warnings),
		"quality": fmt.Sprintf("From %s. The run has %s at %s Hz, %s unwound. Errors are 95%% intervals for sampling noise.", r.Method,
			human.Count(int(r.Quality.Samples), "sample"), human.Significant(r.Quality.RateHz), human.Percent(r.Quality.Unwound)),
	}, nil
}

func isHybrid(r *blame.Report) bool { return r.Ranks > 1 && r.Workers > r.Ranks }

func headline(r *blame.Report, whole string) (headline, detail string) {
	saving := human.Seconds(r.WasteSeconds) + " ± " + human.Seconds(r.WasteErrorSeconds)
	share := human.Percent(r.WasteSeconds/max(r.ElapsedSeconds, 1e-9)) + " of " + whole
	switch {
	case r.TooShort():
		return strings.ToUpper(whole[:1]) + whole[1:] + " is too short to judge", "It has too few samples; a longer one is needed."
	case r.Workers == 1:
		return "There was only one worker, so there is nothing to balance", ""
	case len(r.Findings) == 0 && r.Method == "profiles":
		return "No imbalance stands out in the workers' totals", "Balancing would save about " + saving + ", or " + share + "."
	case len(r.Findings) == 0:
		return "No imbalance stands out from the noise", "Balancing would save about " + saving + ", or " + share + "."
	}
	detail = "That is " + share + ", which takes " + human.Seconds(r.ElapsedSeconds) + "."
	if isHybrid(r) {
		detail += " " + split(r.BetweenRanksSeconds, r.WithinRankSeconds) + "."
	}
	return "Balancing would save " + saving, detail
}

func split(between, within float64) string {
	return human.Seconds(between) + " lies between ranks and " + human.Seconds(within) + " among the threads of a rank"
}

func efficiencies(r *blame.Report) []object {
	list, e := []object{}, r.Efficiency
	if r.TooShort() {
		return list
	}
	add := func(name string, value float64, help string) {
		list = append(list, object{"name": name, "value": number(value), "help": help + ", ± " + human.Percent(e.Error)})
	}
	add("Parallel efficiency", e.Parallel, "Load balance times communication efficiency")
	add("Load balance", e.LoadBalance, "The mean useful time over the maximum")
	add("Communication efficiency", e.Communication, "The maximum useful time over the elapsed time")
	if isHybrid(r) {
		add("Between ranks", e.BetweenRanks, "The share of the time for which some thread of a rank is useful")
		add("Within ranks", e.WithinRank, "The share of a rank's threads that are useful then")
	}
	return list
}

// functions leaves the loops out of a path.
func functions(path []string) []string {
	return slices.DeleteFunc(texts(path), func(name string) bool { return strings.HasPrefix(name, "loop at ") })
}

// callersOf names the nearest functions that lead to the last step of a path.
func callersOf(path []string) string {
	const most = 3
	names := functions(path[:max(len(path)-1, 0)])
	if len(names) > most {
		names = append([]string{"…"}, names[len(names)-most:]...)
	}
	return strings.Join(names, " › ")
}

func findingName(f blame.Finding) string {
	name := "the program"
	if outer := functions(f.Path); len(outer) > 0 {
		if name = outer[len(outer)-1]; name != human.Text(f.Path[len(f.Path)-1]) {
			name = "loop in " + name
		}
	}
	if f.Kind == blame.Unresolved {
		return "somewhere in " + name
	}
	return name
}

// facts lists terms and their texts.
func facts(f blame.Finding, hybrid bool) (list [][2]string) {
	add := func(term, text string) {
		if text != "" {
			list = append(list, [2]string{term, human.Text(text)})
		}
	}
	waiters, mean := "", human.Seconds(f.MeanSeconds)
	switch {
	case f.Kind == blame.Unresolved:
		add("Late", "the late worker changes as often as samples are taken, so they cannot show the code at fault")
	case f.Kind == blame.Lock || len(f.Heaviest) == 0:
		add("Mean", mean+" here")
	case f.Trend == blame.Rotating || f.Trend == blame.Drifting && f.Heaviest[0].Seconds-f.MeanSeconds < f.WasteSeconds/2:
		add("Late", "not always the same worker; the mean one spends "+mean+" here")
	default:
		with := ", with up to "
		if len(f.Heaviest) == 1 {
			with = ", with "
		}
		add("Late", f.Late+with+human.Seconds(f.Heaviest[0].Seconds)+" here; the mean is "+mean)
		waiters = f.Waiters
	}
	if len(f.WaitsIn) > 0 {
		if waiters == "" {
			waiters = "the others"
		}
		site := functions(f.WaitsIn[0])
		add("Waiting", waiters+", in "+strings.Join(site[max(len(site)-2, 0):], " › "))
	}
	if hybrid {
		add("Split", split(f.BetweenRanksSeconds, f.WithinRankSeconds))
	}
	add("Among", f.Group)
	if f.AloneSeconds < f.WasteSeconds {
		add("Alone", "curing only this saves "+human.Seconds(f.AloneSeconds)+": another worker is nearly as late for another reason")
	}
	add("Try", f.Advice)
	return list
}

func warnings(all []cct.Warning) []cct.Warning {
	shown, total, seen := []cct.Warning{}, map[string]int{}, map[string]int{}
	for _, w := range all {
		total[w.Code]++
	}
	for _, w := range all {
		if seen[w.Code]++; seen[w.Code] == warningsOfAKind && total[w.Code] > warningsOfAKind {
			w.Message += fmt.Sprintf(" (and %d more, listed by hpcimb report --format json)", total[w.Code]-warningsOfAKind)
		}
		if seen[w.Code] <= warningsOfAKind {
			shown = append(shown, cct.Warning{Code: w.Code, Message: human.Text(w.Message)})
		}
	}
	return shown
}
