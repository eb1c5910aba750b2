package viewer

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// withCounters has 8 ranks, of which the later grow faster, on one CPU of a host without energy meters.
func withCounters(t *testing.T, traced bool) *Viewer {
	const resident, packageEnergy, absent, noSuchFile = 10, 14, 2, 2
	var ranks []*testprofile.Rank
	for number := range 8 {
		rank := testprofile.NewRank(number)
		rank.Traced, rank.Host = traced, hostile
		thread := rank.Process(0).Do(1000, "main").CounterEntry(absent, packageEnergy, noSuchFile).Ran(1000, 125,
			2, 0, 0)
		for tick := 0; tick <= 1000; tick += 100 {
			thread.Reading(tick, map[int]int{resident: (number + 1) * tick})
		}
		ranks = append(ranks, rank)
	}
	v, err := New(memory{testprofile.Merge(t, merge.Options{}, ranks...)}, Options{})
	require.NoError(t, err)
	return v
}

func (u user) tourCounters() {
	const memory = "[data-counter=resident_memory]"
	u.clicks("#tab-counters")
	u.sees(memory, "peak 8.19 MB on rank 7")
	u.sees(memory, "least to most of 8 ranks")
	u.sees("[data-counter=package_power]", "absent: /sys/class/powercap has no RAPL")
	u.sees(".counters .warnings", "CPU 2 of "+hostile+" was shared")
	u.sees(".counters table", "shared a CPU")
	u.until(`!document.querySelector("img, [data-counter=package_power] canvas")`)
	y, err := chromedp.Run(u.tab,
		chromedp.Evaluate[float64](`document.querySelector("`+memory+` canvas").getBoundingClientRect().y + 30`))
	require.NoError(u, err)
	u.do(chromedp.MouseEvent("mouseMoved", 400, y))
	u.sees(".tip", "resident memory at 0.")
	u.do(chromedp.DragAndDropXY(200, y, 400, y))
	u.until(`location.hash.includes("window=0.")`)
}

func browseCounters(browser context.Context, t *testing.T) {
	t.Run("counters, served", func(t *testing.T) {
		u := visit(browser, t, serve(t, withCounters(t, true)).URL())
		u.tourCounters()
		u.until(`!document.querySelector(".counters").innerText.includes("peak 8.19 MB")`)
	})
	t.Run("counters, offline and without traces", func(t *testing.T) {
		var file bytes.Buffer
		_, err := withCounters(t, false).WriteFile(t.Context(), &file)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "a.html")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
		visit(browser, t, "file://"+path).tourCounters()
	})
	t.Run("no counters", func(t *testing.T) {
		u := visit(browser, t, serve(t, example(t, false)).URL())
		u.clicks("#tab-counters")
		u.sees("#pane-counters", "hpcimb run --counters")
	})
}
