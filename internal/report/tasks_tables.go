package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

var taskSiteColumn = tableColumn{Title: "Created at", Field: "site", Left: true, Wide: true}

func taskRanks(a *tasks.Analysis) *table {
	t := &table{Columns: []tableColumn{{Title: "Rank"}, {Title: "Tasks"}, {Title: "Elapsed"}, {Title: "Work"},
		{Title: "Span"}, {Title: "Delay"}, {Title: "No work"}, {Title: "Starved by", Left: true, Wide: true}},
		After: []string{fmt.Sprintf("What follows is about rank %d, the slowest; --ranks chooses another.", a.Rank)}}
	if len(a.Ranks) == 1 {
		return t
	}
	for _, r := range slices.SortedStableFunc(slices.Values(a.Ranks), func(x, y tasks.RankTotals) int {
		return cmp.Compare(y.Elapsed, x.Elapsed)
	}) {
		t.Rows = append(t.Rows, []tableCell{textCell(fmt.Sprint(r.Rank)), countCell(r.Tasks), duration(r.Elapsed),
			duration(r.Work), duration(r.Span), duration(r.Delay), duration(r.NoWork), textCell(string(r.Verdict))})
	}
	return t
}

func criticalPath(a *tasks.Analysis) *table {
	t := &table{Before: []string{"The critical path:"},
		Columns: []tableColumn{{Title: "Time"}, {Title: "Share"}, {Title: "Pieces"}, taskSiteColumn}}
	span := 0.0
	for _, s := range a.CriticalPath {
		span += s.Seconds
	}
	for _, s := range a.CriticalPath {
		t.Rows = append(t.Rows,
			[]tableCell{duration(s.Seconds), textCell(taskShare(s.Seconds, span)), countCell(s.Nodes),
				textCell(s.Site)})
	}
	return t
}

func taskSites(a *tasks.Analysis) *table {
	t := &table{Before: []string{
		"The tasks' sizes, each without its children. A bar's sizes are twice those of the one before:"},
		Columns: []tableColumn{{Title: "Tasks", Field: "tasks"}, {Title: "Work", Field: "work_seconds"},
			{Title: "Mean", Field: "mean_seconds"}, {Title: "Sizes", Left: true, Spare: 1}, taskSiteColumn}}
	for _, s := range a.Sites {
		t.Rows = append(t.Rows, []tableCell{countCell(s.Tasks), duration(s.Work), duration(s.Work / float64(s.Tasks)),
			textCell(sizeBars(s.Sizes)), textCell(s.Site)})
		if worthCutting(a, s) {
			t.After = append(t.After, fmt.Sprintf("At %s, a cutoff or batches of %s would avoid %s of the tasks, "+
				"and save about %s (%s), some of which is the cost of tracing.",
				textfmt.Text(s.Site), textfmt.Seconds(s.Cutoff.Size),
				taskShare(float64(s.Cutoff.Avoided), float64(s.Tasks)), textfmt.Seconds(s.Cutoff.Saving),
				taskShare(s.Cutoff.Saving, a.Elapsed)))
		}
	}
	return t
}

// sizeBars draws a histogram between its limits. Classes at its ends with under a thousandth of the fullest are left
// out.
func sizeBars(classes []tasks.SizeClass) string {
	if len(classes) == 0 {
		return ""
	}
	most := slices.MaxFunc(classes, func(a, b tasks.SizeClass) int { return cmp.Compare(a.Tasks, b.Tasks) }).Tasks
	for classes[0].Tasks < most/1000 {
		classes = classes[1:]
	}
	for classes[len(classes)-1].Tasks < most/1000 {
		classes = classes[:len(classes)-1]
	}
	heights, bars := []rune("_▁▂▃▄▅▆▇█"), []rune{}
	for _, c := range classes {
		bars = append(bars, heights[(c.Tasks*8+most-1)/most])
	}
	return fmt.Sprintf("%s %s %s", textfmt.Seconds(classes[0].From), string(bars),
		textfmt.Seconds(2*classes[len(classes)-1].From))
}

func taskTree(a *tasks.Analysis) *table {
	t := &table{Before: []string{"The task tree, with recursion merged:"},
		Columns: []tableColumn{{Title: "Tasks"}, {Title: "Work"}, taskSiteColumn}}
	var add func(branches []tasks.Branch, lead string)
	add = func(branches []tasks.Branch, lead string) {
		for _, b := range branches {
			t.Rows = append(t.Rows, []tableCell{countCell(b.Tasks), duration(b.Work), {Lead: lead, Text: b.Site}})
			add(b.Children, lead+"  ")
		}
	}
	add(a.Tree, "")
	return t
}

func largestSteals(a *tasks.Analysis) *table {
	t := &table{Before: []string{textfmt.Count(len(a.StealTree), "steal") + ", the largest first:"},
		Columns: []tableColumn{{Title: "Steal"}, {Title: "Out of", Spare: 2}, {Title: "At"}, {Title: "Thief"},
			{Title: "Victim"}, {Title: "Tasks"}, {Title: "Work"}, taskSiteColumn}}
	if a.Runtime == "libgomp" {
		t.After = []string{"libgomp has one queue for all threads, " +
			"so a steal means only that a task ran on another thread than its creator."}
	}
	order := make([]int, len(a.StealTree))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a.StealTree[j].Work, a.StealTree[i].Work) })
	for _, i := range order {
		s, parent := a.StealTree[i], "-"
		if s.Parent != tasks.None {
			parent = fmt.Sprint(s.Parent)
		}
		t.Rows = append(t.Rows,
			[]tableCell{textCell(fmt.Sprint(i)), textCell(parent), duration(s.Time), countCell(s.Thief),
				countCell(s.Victim), countCell(s.Tasks), duration(s.Work), textCell(s.Site)})
	}
	return t
}

func stealsByIteration(a *tasks.Analysis) *table {
	t := &table{Columns: []tableColumn{{Title: "Iteration"}, {Title: "Start"}, {Title: "Tasks"}, {Title: "Steals"},
		{Title: "Stolen work"}, {Title: "Moved"}}}
	compared, moved := 0, 0
	for i, it := range a.Iterations {
		compared, moved = compared+it.Compared, moved+it.Moved
		t.Rows = append(t.Rows,
			[]tableCell{countCell(i), duration(it.Start), countCell(it.Tasks), countCell(it.Steals),
				duration(it.Stolen), textCell(taskShare(float64(it.Moved), float64(it.Compared)))})
	}
	if len(t.Rows) < 2 {
		return &table{}
	}
	t.Before = []string{"Steals from one iteration to the next:"}
	if compared > 0 {
		t.After = []string{fmt.Sprintf("%s of the tasks that recur moved: they started on another thread than in the "+
			"iteration before.", taskShare(float64(moved), float64(compared)))}
	}
	return t
}

// tasksDot writes the graph with one node for each site. Those with a tenth of the critical path are bold.
func tasksDot(w io.Writer, a *tasks.Analysis) error {
	quote := func(lines ...string) string {
		for i, line := range lines {
			lines[i] = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(textfmt.Text(line))
		}
		return `"` + strings.Join(lines, `\n`) + `"`
	}
	var out strings.Builder
	out.WriteString("digraph tasks {\n  node [shape=box, fontname=Helvetica];\n  edge [fontname=Helvetica, " +
		"fontsize=10];\n")
	for _, s := range a.Sites {
		lines, pen := []string{s.Site, textfmt.Count(int(s.Tasks), "task") + ", " + textfmt.Seconds(s.Work)}, 1
		if i := slices.IndexFunc(a.CriticalPath, func(p tasks.PathShare) bool { return p.Site == s.Site }); i >= 0 {
			lines = append(lines, textfmt.Seconds(a.CriticalPath[i].Seconds)+" of the critical path")
			if a.CriticalPath[i].Seconds >= a.Span/10 {
				pen = 3
			}
		}
		fmt.Fprintf(&out, "  %s [label=%s, penwidth=%d];\n", quote(s.Site), quote(lines...), pen)
	}
	styles := map[string]string{"create": "solid", "wait": "dotted", "dependence": "dashed"}
	for _, l := range a.Links {
		fmt.Fprintf(&out, "  %s -> %s [label=%s, style=%s];\n", quote(l.From), quote(l.To),
			quote(fmt.Sprintf(" %s × %d", l.Kind, l.Edges)), styles[l.Kind])
	}
	_, err := io.WriteString(w, out.String()+"}\n")
	return err
}
