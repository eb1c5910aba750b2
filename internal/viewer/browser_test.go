package viewer

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/chromium"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// user works in one tab.
type user struct {
	*testing.T
	tab context.Context
}

// visit opens a page. The test fails on a console error, or a request to anywhere else.
func visit(browser context.Context, t *testing.T, url string) user {
	tab, closeTab := chromedp.NewContext(browser)
	require.NoError(t, chromedp.Do(tab))
	tab, cancel := context.WithTimeout(tab, 2*time.Minute) // a click would wait for ever for its target
	t.Cleanup(cancel)
	var mu sync.Mutex
	var faults []string
	require.NoError(t, chromedp.Listen(tab, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			faults = append(faults, fmt.Sprintf("%+v", e))
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, url) && e.Request.URL != "data:," {
				faults = append(faults, "requested "+e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, faults)
	})
	u := user{t, tab}
	u.do(chromedp.EmulateViewport(1280, 760), chromedp.Navigate(url))
	return u
}

func (u user) do(steps ...chromedp.Action[chromedp.Void]) {
	u.Helper()
	for _, step := range steps {
		require.NoError(u, chromedp.Do(u.tab, step))
		u.until("true")
	}
}

func (u user) until(condition string) {
	u.Helper()
	if err := chromium.Until(u.tab, condition); err != nil {
		text, _ := chromedp.Run(u.tab, chromedp.Evaluate[string]("location.hash + document.body.innerText"))
		u.Fatalf("%v; it shows:\n%s", err, text)
	}
}

func (u user) sees(selector, text string) {
	u.Helper()
	u.until(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func (u user) clicks(selector string) { u.Helper(); u.do(chromedp.Click(chromedp.CSS(selector))) }

func (u user) presses(keys ...string) {
	u.Helper()
	for _, key := range keys {
		u.do(chromedp.KeyEvent(key))
	}
}

// tour does what works both served and offline, and ends at the timeline.
func (u user) tour() {
	const selected = "#pane-selection h2"
	u.sees(".headline", "Balancing would save")
	u.sees(".hottest", hostile)
	u.clicks(".finding:nth-child(2) .name")
	u.sees(selected, hostile)
	u.sees(".outliers", "rank 5")
	u.sees("#pane-source", "No source lines")
	for _, view := range []string{"flat", "bottom-up", "top-down"} {
		u.clicks("#tab-" + view)
		u.sees("#pane-"+view+" [aria-selected=true]", hostile)
	}
	u.presses("2", kb.ArrowLeft)
	u.sees(selected, "output")
	u.clicks("#pane-top-down [data-sort=name]")
	u.sees("#top-down-1", "output")
	u.presses("2", kb.Home, "h")
	u.sees("#pane-top-down [aria-selected=true]", "535 ms")
	u.clicks("#pane-top-down input")
	u.presses("sol", kb.Enter, kb.Enter)
	u.sees("#pane-top-down [aria-selected=true][aria-level='3']", "solve")

	u.presses("5", kb.ArrowUp, kb.Enter)
	u.sees(selected, "step")
	u.until(`location.hash.includes("zoom=")`)
	u.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	u.until(`!location.hash.includes("zoom=")`)
	u.presses("t", "?")
	u.sees("dialog[open]", "follow the hot path")
	u.presses(kb.Escape, "6")
	u.do(chromedp.Reload(), chromedp.MouseEvent("mouseMoved", 400, 380))
	u.sees(".tip", "rank 3")
	u.until(`document.documentElement.dataset.theme === "dark" && !document.querySelector("img")`)
}

func TestInABrowser(t *testing.T) {
	testenv.Need(t, "chromium")
	browser, stop, err := chromium.Start()
	defer stop()
	require.NoError(t, err)

	t.Run("served", func(t *testing.T) {
		u := visit(browser, t, serve(t, example(t, true)).URL())
		u.tour()
		u.do(chromedp.DragAndDropXY(620, 300, 840, 300))
		u.sees(".banner", "Showing only")
		u.sees("#pane-selection h2", hostile)
		u.clicks("[data-action=whole]")
		u.sees("#pane-selection h2", "solve")
		u.presses("6", "+", "]")
		u.until(`location.hash.includes("window=0.38_1.14_2_6")`)
	})
	t.Run("offline", func(t *testing.T) {
		var file bytes.Buffer
		_, err := example(t, true).WriteFile(t.Context(), &file)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "a.html")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
		u := visit(browser, t, "file://"+path)
		u.sees(".verdict", "Left out of this file")
		u.tour()
		u.do(chromedp.DragAndDropXY(620, 300, 840, 300))
		u.until(`location.hash.includes("window=")`)
	})
	t.Run("without traces", func(t *testing.T) {
		u := visit(browser, t, serve(t, example(t, false)).URL())
		u.clicks("#tab-timeline")
		u.sees("#pane-timeline", "No traces")
		u.clicks("#tab-steps")
		u.sees("#pane-steps", "hpcimb_step()")
		for _, events := range []string{"loops", "tasks"} {
			u.clicks("#tab-" + events)
			u.sees("#pane-"+events, "hpcimb run --trace "+events)
		}
	})
	browseOpenMP(browser, t)
	browseSteps(browser, t)
	browseCounters(browser, t)
}
