// Package chromium drives the viewer in a headless browser, for tests and screenshots.
package chromium

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"
)

// Start starts a browser with a fresh profile, which asks nothing of the network
// by itself. The context is its first tab, and stop ends it.
func Start() (tab context.Context, stop func(), err error) {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath("chromium"), chromedp.StartTimeout(time.Minute)}
	for _, flag := range []string{"headless", "no-sandbox", "disable-gpu", "disable-quic", "no-first-run",
		"disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, stopTab := chromedp.NewContext(allocator)
	return tab, func() { stopTab(); stopBrowser() }, chromedp.Do(tab)
}

// Until waits for a JavaScript expression to hold, with the page at rest.
func Until(tab context.Context, condition string) error {
	const patience = 30 * time.Second
	check := chromedp.Evaluate[bool](`!document.querySelector('[aria-busy="true"]') && Boolean(` + condition + `)`)
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		if holds, err := chromedp.Run(tab, check); holds || err != nil {
			return err
		}
	}
	return fmt.Errorf("the page did not come to rest with %s", condition)
}
