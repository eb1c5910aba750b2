// Package progress shows how far a long step has come, on a terminal.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// quiet is how long a step may take before a bar is worth showing.
	quiet    = 500 * time.Millisecond
	interval = 100 * time.Millisecond
	width    = 24
)

// Display draws bars. A nil Display draws nothing.
type Display struct {
	out io.Writer
	now func() time.Time
}

// New returns a display that writes to a terminal.
func New(terminal io.Writer) *Display { return &Display{terminal, time.Now} }

// Bar follows one step. Its methods may be called concurrently, and on nil.
type Bar struct {
	display     *Display
	label       string
	mu          sync.Mutex
	done, total int
	start, next time.Time
	drawn       bool
}

// Start begins a step of the given number of equal parts.
func (d *Display) Start(label string, total int) *Bar {
	if d == nil {
		return nil
	}
	now := d.now()
	return &Bar{display: d, label: label, total: max(total, 1), start: now, next: now.Add(quiet)}
}

// Step records that one more part is done.
func (b *Bar) Step() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.show(b.done + 1)
}

// Reach records that so many parts are done in all.
func (b *Bar) Reach(done int) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.show(max(done, 1))
}

func (b *Bar) show(done int) {
	b.done = min(done, b.total)
	now := b.display.now()
	if now.Before(b.next) {
		return
	}
	b.next, b.drawn = now.Add(interval), true
	filled := width * b.done / b.total
	left := time.Duration(float64(now.Sub(b.start)) * float64(b.total-b.done) / float64(b.done))
	fmt.Fprintf(b.display.out, "\r%s [%s%s] %3d%%, %v left\x1b[K", b.label,
		strings.Repeat("#", filled), strings.Repeat(" ", width-filled), 100*b.done/b.total, left.Round(time.Second))
}

// Finish removes the bar.
func (b *Bar) Finish() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn {
		fmt.Fprint(b.display.out, "\r\x1b[K")
	}
}

// Passes returns a function that is told which share of a pass is done, by one goroutine at
// a time. Each pass has a bar, which goes at 1; the next call begins another.
func (d *Display) Passes(label string) func(share float64) {
	const steps = 1000
	var bar *Bar
	return func(share float64) {
		if bar == nil {
			bar = d.Start(label, steps)
		}
		bar.Reach(int(share * steps))
		if share >= 1 {
			bar.Finish()
			bar = nil
		}
	}
}
