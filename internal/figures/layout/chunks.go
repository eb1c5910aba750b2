package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

const (
	// mostMarks is how many outliers are named.
	mostMarks = 5
	// standsOut is how many times the median an outlier takes.
	standsOut = 3
	// fewInstances can be told apart in one picture.
	fewInstances = 6
)

// LoopName gives a loop's line and function, as in "loop at sort.c:41 in sort".
func LoopName(l *loops.Loop) string {
	if l.File == "" {
		return l.Name
	}
	return cct.LoopName(place(l.Name, l.File, l.Line))
}

func aboutLoop(l *loops.Loop) string {
	schedule := fmt.Sprintf("schedule(%v), ", l.Schedule)
	if l.Schedule.Kind == loops.Unknown {
		schedule = ""
	}
	return fmt.Sprintf("%s%s, %s; %s of %s wasted", schedule, textfmt.Count(l.Team, "thread"),
		textfmt.Count(int(l.Instances), "instance"), seconds(l.WasteSeconds), seconds(l.Seconds))
}

// Chunks draws a loop's chunks on a lane for each thread, against the time of the
// run. Of many instances it shows by default those around the slowest chunk.
func Chunks(l *loops.Loop, w Window) (*Picture, error) {
	if len(l.Chunks) == 0 {
		return nil, EmptyError{"Only the totals of this loop were kept",
			"hpcimb loops lists them; measure a shorter run to see its chunks"}
	}
	whole, threads := Window{l.Chunks[0].StartSeconds, l.Chunks[0].StartSeconds + 1e-9}, map[int][]span{}
	for _, t := range l.Threads {
		threads[t.Thread] = nil
	}
	for _, c := range l.Chunks {
		whole, threads[c.Thread] = Window{min(whole.From, c.StartSeconds), max(whole.To, c.EndSeconds)}, nil
	}
	excerpt := w == Window{} && l.Instances > fewInstances
	if excerpt {
		w = aroundSlowest(l)
	}
	view, err := w.within(whole)
	if err != nil {
		return nil, err
	}
	numbers := slices.Sorted(maps.Keys(threads))
	p := newPicture("Chunks: "+LoopName(l), aboutLoop(l), plots.Axis{Name: "time", Unit: "s"}, view, whole,
		plots.Axis{Name: "thread", Rows: threadNames(numbers)})
	drawChunks(p, l, numbers)
	if excerpt && view != whole {
		p.note("Shown: around the slowest chunk; the loop spans " + instants(whole) + ".")
	}
	if l.Folded {
		p.note("Some chunks were kept only as totals, and are missing.")
	}
	return p.finish()
}

// aroundSlowest leaves room for about an instance on either side.
func aroundSlowest(l *loops.Loop) Window {
	slowest := slices.MaxFunc(l.Chunks, func(a, b loops.Chunk) int { return cmp.Compare(a.Seconds, b.Seconds) })
	room := max(1.5*l.Seconds/float64(l.Instances), slowest.Seconds/4, 1e-9)
	return Window{slowest.StartSeconds - room, slowest.EndSeconds + room}
}

func drawChunks(p *Picture, l *loops.Loop, threads []int) {
	name := "a chunk, with its iterations"
	if l.Bounds == loops.HiddenBounds {
		name = "a thread's share of an instance"
		p.note("The runtime hides the chunks' bounds.")
	}
	usual := p.group(name, palette.Activity(cct.Work), plots.Box, 0)
	short := p.group("short chunks", pale, plots.Area, 0)
	outliers := slowChunks(l, p.view())
	lanes := map[int][]span{}
	for i, c := range l.Chunks {
		s := span{Window{c.StartSeconds, c.EndSeconds}, usual, 1, i}
		if !slices.Contains(outliers, i) {
			lanes[c.Thread] = append(lanes[c.Thread], s)
		}
	}
	lowered := false
	for lane, thread := range threads {
		r := row{top: float64(lane) + 0.12, bottom: float64(lane) + 0.88,
			describe: func(i int) (string, Hint) { return describeChunk(l, l.Chunks[i]) },
			gathered: func(count int, w Window, _ group) (group, Hint) {
				return short, tip(textfmt.Count(count, "short chunk"), threadName(thread)+", "+instants(w))
			}}
		lowered = p.drawRow(r, lanes[thread], p.columnFor(len(threads))) || lowered
	}
	markChunks(p, l, threads, outliers)
	if lowered {
		p.note("Lower bars are partly gaps.")
	}
	p.note("In the gaps a thread waits, or runs other code.")
}

// markChunks colours and names outliers, and gives a diamond to those too thin to be seen.
func markChunks(p *Picture, l *loops.Loop, threads, outliers []int) {
	slow, marks := p.group("the slowest", palette.Outlier, plots.Box, 0), p.group("", palette.Outlier, plots.Mark, 0)
	names, named := []string{}, map[string]bool{}
	for _, i := range outliers {
		c := l.Chunks[i]
		label, hint := describeChunk(l, c)
		lane := float64(slices.Index(threads, c.Thread))
		middle := (max(c.StartSeconds, p.X.Min) + min(c.EndSeconds, p.X.Max)) / 2
		p.add(slow, plots.Shape{X0: c.StartSeconds, X1: c.EndSeconds, Y0: lane + 0.12, Y1: lane + 0.88, Label: label},
			hint)
		if named[label] {
			continue // the same iterations, in another instance
		}
		named[label] = true
		if c.Seconds < 3*p.columnFor(len(threads)) {
			p.add(marks, plots.Shape{X0: middle, X1: middle, Y0: lane + 0.5, Y1: lane + 0.5, Label: label}, hint)
		}
		names = append(names, fmt.Sprintf("%s on %s (%s)", hint.Tip[0], threadName(c.Thread), seconds(c.Seconds)))
	}
	if len(names) > 0 {
		p.note("Slowest: " + strings.Join(names[:min(len(names), 2)], ", ") + ".")
	}
}

func describeChunk(l *loops.Loop, c loops.Chunk) (label string, hint Hint) {
	title := "a thread's share of an instance"
	if l.Bounds != loops.HiddenBounds {
		label, title = numbers(c.First, c.Last), iterations(c.First, c.Last)
	}
	return label, tip(title, fmt.Sprintf("%s on %s, CPU %d", seconds(c.Seconds), threadName(c.Thread), c.CPU),
		instants(Window{c.StartSeconds, c.EndSeconds}))
}

// slowChunks returns the chunks in view that stand out, slowest first.
func slowChunks(l *loops.Loop, view Window) []int {
	var seen []int
	for i, c := range l.Chunks {
		if c.EndSeconds > view.From && c.StartSeconds < view.To {
			seen = append(seen, i)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	slices.SortFunc(seen, func(a, b int) int {
		return cmp.Or(cmp.Compare(l.Chunks[b].Seconds, l.Chunks[a].Seconds), a-b)
	})
	lengths := make([]float64, len(seen))
	for i, chunk := range seen {
		lengths[i] = l.Chunks[chunk].Seconds
	}
	median, _ := metrics.Middles(lengths)
	n := 0
	for n < min(len(seen), mostMarks) && l.Chunks[seen[n]].Seconds > standsOut*median {
		n++
	}
	return seen[:n]
}
