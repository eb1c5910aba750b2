package cct

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// meetingGraph has two lanes that meet in their first events.
func meetingGraph() *Graph {
	g := &Graph{From: 1, To: 9, Lanes: []Lane{{Start: 1, End: 2}, {Start: 1, First: 2, End: 4}}}
	g.Joins = []Join{{Needs: g.AddList(0, 2), Meeting: true}}
	for range g.Lanes {
		g.Events = append(g.Events, Event{Entry: 3, Exit: 5, Work: 2, Cost: 1, Needs: g.AddList(^Point(0))},
			Event{Entry: 9, Exit: 9, Work: 4})
	}
	return g
}

func TestAGraphKeepsItsRules(t *testing.T) {
	assert.NoError(t, meetingGraph().Validate())
	for want, spoil := range map[string]func(*Graph){
		"ends before it starts": func(g *Graph) { g.To = 0 },
		"1 flights for 4 needs": func(g *Graph) { g.Flights = make([]time.Duration, 1) },
		"lane 1 has the events": func(g *Graph) { g.Lanes[1].First = 3 },
		"in no lane":            func(g *Graph) { g.Lanes = g.Lanes[:1] },
		"out of order":          func(g *Graph) { g.Events[1].Entry = 4 },
		"5ns of work in 4ns":    func(g *Graph) { g.Events[1].Work = 5 },
		"costs 3ns and lasts":   func(g *Graph) { g.Events[0].Cost = 3 },
		"does not have":         func(g *Graph) { g.Events[0].Needs = g.AddList(4) },
		"does not precede":      func(g *Graph) { g.Joins[0].Needs = g.AddList(^Point(0)) },
		"a cycle":               func(g *Graph) { g.Joins[0].Needs = g.AddList(0, 3) },
	} {
		g := meetingGraph()
		spoil(g)
		assert.ErrorContains(t, g.Validate(), want)
	}
}
