package viewer

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/testkit/taskgraph"
)

// withOpenMP has two loops on one thread, of which the second hides its bounds, and 360 tasks in a row.
func withOpenMP(t *testing.T) *Viewer {
	v := example(t, false)
	shown := &loops.Loop{Name: hostile, Team: 1, Instances: 1,
		Diagnoses: []loops.Diagnosis{{Text: "one heavy iteration"}},
		Chunks:    []loops.Chunk{{First: 0, Last: 9, Iterations: 10, EndSeconds: 1, Seconds: 1}},
		Costs:     []loops.Cost{{First: 0, Last: 9, Seconds: 1, IterationSeconds: 0.1}}}
	hidden := &loops.Loop{Name: "static", Bounds: loops.HiddenBounds, Chunks: shown.Chunks}
	var b taskgraph.Builder
	site, root := b.Site(hostile, "a.c", 10), b.Task(tasks.None, tasks.None)
	creator := b.Strand(root, 0, 0, time.Millisecond)
	for i := range time.Duration(360) {
		b.Strand(b.Task(root, site), 1, (i+1)*time.Millisecond, (i+2)*time.Millisecond,
			taskgraph.After(creator, tasks.Create))
	}
	g := b.Graph(2)
	v.events.Loops = func() ([]*loops.Loop, error) { return []*loops.Loop{shown, hidden}, nil }
	v.events.Graph = func(int) (*tasks.Graph, error) { return g, nil }
	return v
}

func (u user) tourOpenMP() {
	u.clicks("#tab-loops")
	u.sees("#pane-loops .caption", "Chunks: "+hostile)
	u.sees("#pane-loops .fact", "one heavy iteration")
	u.clicks("#pane-loops [data-action=select]")
	u.until(`location.hash.includes("sel=")`)
	u.do(chromedp.MouseEvent("mouseMoved", 400, 255))
	u.sees(".tip", "iterations 0–9")
	u.do(chromedp.DragAndDropXY(300, 255, 500, 255))
	u.until(`location.hash.includes("loopSpan=0.")`)
	u.clicks("#pane-loops [data-action=iterations]")
	u.sees("#pane-loops .caption", "Cost by iteration")
	u.do(chromedp.Evaluate[chromedp.Void](`location.hash += "&loop=1"; undefined`))
	u.sees("#pane-loops .empty", "The runtime hides")
	u.clicks("#pane-loops [data-action=chunks]")
	u.sees("#pane-loops .caption", "Chunks: static")

	u.clicks("#tab-tasks")
	u.sees("#pane-tasks .legend", "running: 50%")
	u.clicks("#pane-tasks [data-action=steals]")
	u.sees("#pane-tasks .caption", "360 steals")
	u.clicks("#pane-tasks [data-action=graph]")
	u.sees("#pane-tasks .legend", hostile)
	u.do(chromedp.MouseClickXY(440, 430))
	u.sees("#pane-tasks .caption", "Part of the task graph")
	u.presses("+", kb.Escape)
	u.sees("#pane-tasks .caption", "The task graph")
	u.until(`!document.querySelector("img")`)
}

func browseOpenMP(browser context.Context, t *testing.T) {
	t.Run("loops and tasks, served", func(t *testing.T) {
		visit(browser, t, serve(t, withOpenMP(t)).URL()).tourOpenMP()
	})
	t.Run("loops and tasks, offline", func(t *testing.T) {
		var file bytes.Buffer
		_, err := withOpenMP(t).WriteFile(t.Context(), &file)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "a.html")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
		visit(browser, t, "file://"+path).tourOpenMP()
	})
}
