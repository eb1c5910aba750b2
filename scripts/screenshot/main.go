// Command screenshot takes pictures of a page of `hpcimb view`, and says how long
// its first screen and each change of state took in the browser:
//
//	go run ./scripts/screenshot URL verdict.png= 'flame.png=pane=flame&theme=dark'
//
// After each file's name comes a state, as it stands after "#" in the page's address.
// It may end in "@X,Y" to point there, or in "@" and one key to press.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/hpcimb/hpcimb/internal/testkit/chromium"
)

// clock notes in the page when it last came to rest.
const clock = `window.rested = performance.now();
new MutationObserver(() => { window.rested = performance.now(); })
  .observe(document.body, {attributeFilter: ["aria-busy"]}); 0`

func main() {
	width, height := flag.Int64("width", 1280, "of the window"), flag.Int64("height", 760, "of the window")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() < 2 {
		log.Fatal("usage: screenshot [-width N] [-height N] URL FILE.png=STATE...")
	}
	if err := run(flag.Arg(0), flag.Args()[1:], *width, *height); err != nil {
		log.Fatal(err)
	}
}

func run(url string, shots []string, width, height int64) error {
	tab, stop, err := chromium.Start()
	defer stop()
	if err != nil {
		return err
	}
	if err := chromedp.Do(tab, chromedp.EmulateViewport(width, height), chromedp.Navigate(url)); err != nil {
		return err
	}
	if err := timed(tab, "the first screen", clock); err != nil {
		return err
	}
	for _, shot := range shots {
		file, state, _ := strings.Cut(shot, "=")
		state, gesture, _ := strings.Cut(state, "@")
		navigate := fmt.Sprintf("{ const now = performance.now(); location.hash = %q; now }", state)
		if err := timed(tab, shot, navigate); err != nil {
			return err
		}
		const filled = `![...document.querySelectorAll("[role=gridcell]")]` +
			`.some(c => c.offsetParent && c.textContent === "…")`
		if err := chromium.Until(tab, filled); err != nil {
			return err
		}
		if err := perform(tab, gesture); err != nil {
			return err
		}
		picture, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
		if err != nil {
			return err
		}
		if err := os.WriteFile(file, picture, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func perform(tab context.Context, gesture string) error {
	if gesture == "" {
		return nil
	}
	var x, y float64
	action := chromedp.KeyEvent(gesture)
	if _, err := fmt.Sscanf(gesture, "%f,%f", &x, &y); err == nil {
		action = chromedp.MouseEvent("mouseMoved", x, y)
	}
	if err := chromedp.Do(tab, action); err != nil {
		return err
	}
	return chromium.Until(tab, "true")
}

// timed runs a script that returns its starting time, and waits for the page to rest.
func timed(tab context.Context, what, script string) error {
	start, err := chromedp.Run(tab, chromedp.Evaluate[float64](script))
	if err != nil {
		return err
	}
	if err := chromium.Until(tab, "true"); err != nil {
		return err
	}
	end, err := chromedp.Run(tab, chromedp.Evaluate[float64]("window.rested"))
	fmt.Printf("%5.0f ms  %s\n", max(end-start, 0), what)
	return err
}
