// Package gotrace reads Go's execution traces, as runtime/trace and `go test -trace` write them.
//
// A trace is read twice. The first pass finds the `go` statements, and how many
// goroutines had work at once: so many workers there are, but no more than
// GOMAXPROCS, since evening out goroutines saves only what idle processors could
// have done. The second pass assigns the goroutines to those slots. Memory goes
// with the goroutines alive at once and the distinct stacks, not with the events.
package gotrace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/merge"
)

// Codes of warnings.
const (
	codeCoarseStacks = "coarse_stacks"
	codeProcsChanged = "gomaxprocs_changed"
)

var signature = regexp.MustCompile(`^go 1\.\d+ trace\x00`)

// Format is the entry for Go's execution traces.
var Format = readkit.Format{Name: "a Go execution trace", IsFile: signature.Match, Open: open}

func open(r readkit.Request) (*readkit.Contents, error) {
	path := r.Paths[0]
	return &readkit.Contents{Sources: []merge.Source{readkit.Source(func() (*cct.Profile, error) {
		p, err := read(func(visit func(*trace.Event)) error {
			file, err := unzip.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			return decode(file, visit)
		})
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		return p, nil
	})}}, nil
}

// events gives each event of a trace to visit, in order, as often as it is called.
type events func(visit func(*trace.Event)) error

// eventBytes is the most that an event leaves in memory: a new goroutine.
const eventBytes = 512

func decode(file io.Reader, visit func(*trace.Event)) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library trusts some of what it reads, also as stacks are visited
			err = damaged(fmt.Errorf("%v", cause))
		}
	}()
	in := newInput(file)
	reader, err := trace.NewReader(in)
	var event trace.Event
	var spent memlimit.Budget
	for err == nil {
		if event, err = reader.ReadEvent(); err == nil {
			visit(&event)
			err = spent.Spend(1, eventBytes)
		} else if err == io.EOF { //nolint:errorlint // a wrapped one is an end within a batch
			return nil
		}
	}
	return damaged(cmp.Or(in.fatal, err))
}

func damaged(cause error) error {
	if readkit.IsFatal(cause) {
		return cause
	}
	return fmt.Errorf("it is cut short, corrupt, or from a newer Go than hpcimb knows (%.120q); "+
		"trace again, and let trace.Stop return before the program exits", cause.Error())
}

func read(all events) (*cct.Profile, error) {
	c := newFirstPass()
	if err := all(c.visit); err != nil {
		return nil, err
	}
	if c.work <= 0 {
		return nil, errors.New(
			"none of the program's goroutines runs in it; call trace.Start before the work and trace.Stop after it")
	}
	if length := c.now - c.start; length < 0 || length > readkit.MaxCost {
		return nil, damaged(errors.New("it lasts over a year"))
	}
	r := newSecondPass(c)
	if err := all(r.visit); err != nil {
		return nil, err
	}
	p, err := r.finish()
	if err != nil {
		return nil, err
	}
	p.Program, p.Ranks, p.Traced, p.Warnings = "Go execution trace", 1, true, c.warnings()
	return p, nil
}
