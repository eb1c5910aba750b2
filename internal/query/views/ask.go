package views

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/metrics"
)

// A database sums a set of contexts by reading those ranges of ids that the set
// holds in part. These estimate the work, in costs of one worker in one context.
const (
	idRanges    = 256
	perRange    = 3 // for each worker
	perAnswer   = 8 // for each worker
	passPerCost = 2
)

// question is a set of contexts, and the sides that are their sum. A function that
// calls nothing is two such sides, and each of its only callers two more.
type question struct {
	contexts []cct.ContextID // ascending
	answers  []*Value
}

// questions returns what to ask the database about some sides, unless a pass is quicker.
func (m *Model) questions(sides []side) (questions []question, cheap bool) {
	if _, stored := m.data.(metrics.Stored); !stored || len(sides) == 0 {
		return nil, len(sides) == 0
	}
	span, workers := (len(m.of)+idRanges-1)/idRanges, int64(len(m.Run().Workers))
	var cells [idRanges]int64
	var budget int64
	for id := range m.of {
		count := m.summary.Exclusive[id*m.summary.Width].Count
		cells[id/span] += count
		budget += passPerCost * count
	}
	for _, s := range sides {
		contexts := m.contextsOf(s.part, s.inclusive)
		slices.Sort(contexts)
		if i := slices.IndexFunc(questions, func(q question) bool {
			return slices.Equal(q.contexts, contexts)
		}); i >= 0 {
			questions[i].answers = append(questions[i].answers, s.value)
			continue
		}
		questions = append(questions, question{contexts, []*Value{s.value}})
		var held [idRanges]int
		for _, id := range contexts {
			held[int(id)/span]++
		}
		for i, count := range held {
			if count > 0 && count < span {
				budget -= cells[i] + perRange*workers
			}
		}
		budget -= perAnswer*workers + int64(len(m.of))/8
		if budget < 0 {
			return nil, false
		}
	}
	return questions, true
}

func (m *Model) ask(questions []question, metric *derive.Metric) error {
	var group errgroup.Group
	group.SetLimit(jobs())
	for _, q := range questions {
		group.Go(func() error {
			values, err := metric.Across(m.data, q.contexts, false)
			for _, answer := range q.answers {
				*answer = describe(values, metric)
			}
			return err
		})
	}
	return group.Wait()
}
