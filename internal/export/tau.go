package export

import (
	"bufio"
	"fmt"
	"html"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	tauRoot = ".TAU application"
	// maxTAU bounds a folder, all of which ParaProf holds in memory. Each timer spells out its path.
	maxTAU = 4e9
)

// writeTAU writes what TAU would with call paths of unlimited depth.
func writeTAU(into *atomicfile.Folder, r Request) error {
	t := &tauWriter{stacks: newStacks(r.Data.Tree(), false, tauName), run: r.Data.Run()}
	t.sums = metrics.NewInclusive(t.Tree, 1)
	if err := r.fit("tau", maxTAU, t.profile); err != nil {
		return err
	}
	return r.eachRow(func(w cct.Worker, row metrics.Row) error {
		name := fmt.Sprintf("profile.%d.0.%d", w.Rank, w.Thread)
		return into.Add(name, func(out *bufio.Writer) { t.profile(out, w, row) })
	})
}

type tauWriter struct {
	*stacks
	run  *cct.Run
	sums *metrics.Inclusive
}

// timer is a line of a profile. Samples count no calls, so each path has one.
type timer struct{ calls, callees, exclusive, inclusive int64 }

func (t *tauWriter) profile(out *bufio.Writer, w cct.Worker, row metrics.Row) {
	contexts, paths := t.pathTimers(t.convert(row))
	frames, flat := t.flatTimers(contexts, paths)
	fmt.Fprintf(out, "%d templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls # <metadata>",
		len(frames)+len(contexts)-1)
	for _, a := range [][2]any{{"Metric Name", "TIME"}, {"Executable", t.run.Program}, {"Hostname", w.Host},
		{"Starting Timestamp", int64(w.Start) / 1000}, {"Ending Timestamp", int64(w.End) / 1000},
		{"TAU_CALLPATH", "on"}, {"TAU_CALLPATH_DEPTH", cct.MaxDepth + 2}, {"hpcimb Period", int64(t.run.Period)}} {
		fmt.Fprintf(out, "<attribute><name>%s</name><value>%s</value></attribute>", a[0],
			html.EscapeString(textfmt.Text(fmt.Sprint(a[1]))))
	}
	fmt.Fprint(out, "</metadata>\n")
	for _, frame := range frames {
		name := tauRoot
		if frame != 0 {
			name = t.text(frame)
		}
		fmt.Fprint(out, `"`, name)
		flat[frame].finish(out, "TAU_DEFAULT")
	}
	var path []cct.ContextID
	for _, id := range contexts[1:] {
		_, _ = out.WriteString(`"` + tauRoot)
		path = t.path(path, id)
		for _, step := range path {
			_, _ = out.WriteString(" => ")
			_, _ = out.WriteString(t.text(t.FrameID(step)))
		}
		paths[id].finish(out, "TAU_CALLPATH|TAU_DEFAULT")
	}
	fmt.Fprint(out, "0 aggregates\n0 userevents\n")
}

// pathTimers lists a row's contexts and their callers, parents first.
func (t *tauWriter) pathTimers(row metrics.Row) ([]cct.ContextID, map[cct.ContextID]*timer) {
	t.sums.Reset()
	t.sums.Touch(0)
	for i, key := range row.Keys {
		t.sums.Touch(key.Context)[0] += row.At(i)[cct.Wall]
	}
	t.sums.Propagate()
	timers := map[cct.ContextID]*timer{}
	for _, id := range t.sums.Touched() {
		wall := t.sums.At(id)[0]
		timers[id] = &timer{calls: 1, exclusive: wall, inclusive: wall}
		if caller := timers[t.Parent(id)]; id != 0 {
			caller.callees++
			caller.exclusive -= wall
		}
	}
	return t.sums.Touched(), timers
}

// flatTimers adds up each function's paths. A recursive call is within the outer one's inclusive time already.
func (t *tauWriter) flatTimers(
	contexts []cct.ContextID, paths map[cct.ContextID]*timer,
) (frames []cct.FrameID, timers map[cct.FrameID]*timer) {
	timers = map[cct.FrameID]*timer{}
	for _, id := range contexts {
		frame, path := t.FrameID(id), paths[id]
		if timers[frame] == nil {
			frames, timers[frame] = append(frames, frame), &timer{}
		}
		sum := timers[frame]
		sum.calls, sum.callees, sum.exclusive = sum.calls+1, sum.callees+path.callees, sum.exclusive+path.exclusive
		if !recursive(t.Tree, id) {
			sum.inclusive += path.inclusive
		}
	}
	return frames, timers
}

// recursive reports whether a context's frame is also among its callers'.
func recursive(tree *cct.Tree, id cct.ContextID) bool {
	for above := tree.Parent(id); above != 0; above = tree.Parent(above) {
		if tree.FrameID(above) == tree.FrameID(id) {
			return true
		}
	}
	return false
}

// finish writes all that follows the name. Times are in microseconds.
func (t *timer) finish(out *bufio.Writer, group string) {
	fmt.Fprintf(out, "\" %d %d %d.%03d %d.%03d 0 GROUP=\"%s\" \n",
		t.calls, t.callees, t.exclusive/1000, t.exclusive%1000, t.inclusive/1000, t.inclusive%1000, group)
}

// tauName escapes what would end a name, since the format itself has no way to.
func tauName(name string) string {
	if name == tauRoot {
		return `\x2e` + name[1:]
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, `"`, `\x22`), "=>", `=\x3e`)
}
