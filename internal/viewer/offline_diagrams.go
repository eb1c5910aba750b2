package viewer

import (
	"errors"
	"slices"

	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// An offline file holds the diagrams of at most so many loops, ranks and parts of the first task graph.
const offlineLoops, offlineRanks, offlineParts = 12, 4, 150

// offlineNodes bounds the time that the parts take, since each is a pass over the whole graph.
const offlineNodes = 3_000_000

// recordDiagrams goes on while half of the file is free.
func (o *offline) recordDiagrams() error {
	all, loopErr := o.events.Loops()
	_, taskErr := o.events.FirstGraph(o.events.Ranks)
	if loopErr == nil || taskErr == nil {
		o.leaveOut("The finer detail of loops and tasks when zooming in.")
	}
	if loopErr == nil {
		if err := o.recordKinds("loop", len(all), offlineLoops, "chunks", "iterations"); err != nil {
			return err
		}
	}
	if taskErr != nil {
		return nil // the pane's own answer says why
	}
	if err := o.recordKinds("rank", len(o.events.Ranks), offlineRanks, "tasks", "steals", "graph"); err != nil {
		return err
	}
	return o.recordParts()
}

func (o *offline) recordKinds(noun string, choices, most int, kinds ...string) error {
	for i := range choices {
		if i == most || !o.fits(o.room/2) {
			o.leaveOut("The OpenMP pictures of all but the first %s.", textfmt.Count(i, noun))
			break
		}
		for _, kind := range kinds {
			if err := o.record("diagram", "kind", kind, "of", keyOfChoice(i)); err != nil && !errors.Is(err, errFull) {
				return err
			}
		}
	}
	return nil
}

// recordParts takes those that the fewest clicks lead to.
func (o *offline) recordParts() error {
	g, err := o.events.Graph(o.events.Ranks[0])
	parts := []string{""}
	for i := 0; err == nil && i < len(parts); i++ {
		if i > offlineParts || i*len(g.Nodes) > offlineNodes || !o.fits(o.room/2) {
			o.leaveOut("The deeper parts of the task graph.")
			break
		}
		var p *layout.Picture
		if p, err = layout.Graph(g, parts[i], layout.Window{}); err != nil {
			break
		}
		for _, hint := range slices.Concat(p.Hints...) {
			if !slices.Contains(parts, hint.Open) {
				parts = append(parts, hint.Open)
			}
		}
		err = o.record("diagram", "kind", "graph", "open", parts[i])
	}
	if errors.Is(err, errFull) || errors.As(err, new(layout.EmptyError)) {
		return nil
	}
	return err
}
