package views

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
)

// Request says which rows of a view to list.
type Request struct {
	View   Key
	Metric string
	Order  Order
	Depth  int // the most levels below the root; 0 means all
	// Top, unless 0, keeps that many of the largest rows.
	Top int
	// Least, with Top, drops the rows with less than this share of the root, but
	// adds those that lead to the findings.
	Least float64
	// HotPath lists only the rows of [Model.HotPath].
	HotPath bool
}

// Line is a row in a listing.
type Line struct {
	Row
	Depth   int `json:"depth"`            // 0 for the root
	Omitted int `json:"children_omitted"` // how many of its children are not listed
}

// Listing is part of a view, ready to be printed.
type Listing struct {
	Request
	Run     *cct.Run
	Measure *derive.Metric
	// ByWall says that rows were chosen by their wall time. A ratio says nothing of
	// size, and a metric that does not add up says nothing of what lies below a row.
	ByWall bool
	Lines  []Line // measured, in preorder, the root first
}

// List returns the rows that a request asks for.
func (m *Model) List(r Request) (*Listing, error) {
	metric, err := m.metrics.Named(r.Metric)
	if err != nil {
		return nil, err
	}
	guide, order := r.Metric, r.Order
	byWall := metric.Unit == derive.Number || r.View == TopDown && !metric.Linear()
	if byWall {
		guide = m.Run().Metrics[cct.Wall].Name
		if order != ByWaste {
			order = BySelf
		}
	}
	chosen, err := m.choose(r, guide, order)
	if err != nil {
		return nil, err
	}
	parts := make([]*part, len(chosen))
	for i := range chosen {
		parts[i] = chosen[i].part
	}
	rows, err := m.rows(parts, r.Metric)
	if err == nil {
		err = m.Measure(rows, r.Metric)
	}
	if err != nil {
		return nil, err
	}
	return &Listing{r, m.Run(), metric, byWall, m.arrange(rows, r.Order)}, nil
}

// choose returns the root and the rows to list, in any order.
func (m *Model) choose(r Request, metric string, order Order) ([]Row, error) {
	root, err := m.Row(r.View, metric)
	if err != nil {
		return nil, err
	}
	switch {
	case r.HotPath:
		path, err := m.HotPath(r.View, metric, order)
		if r.Depth > 0 {
			path = path[:min(len(path), r.Depth)]
		}
		return append([]Row{root}, path...), err
	case r.Top > 0:
		return m.largest(root, r, metric, order)
	}
	rows := []Row{root}
	for depth, start := 0, 0; start < len(rows) && (r.Depth == 0 || depth < r.Depth); depth++ {
		level := rows[start:]
		start = len(rows)
		for _, parent := range level {
			for _, p := range m.below(parent.part) {
				rows = append(rows, Row{part: p})
			}
		}
	}
	return rows, nil
}

// largest grows a tree from its root, always by the largest row that it lacks.
func (m *Model) largest(root Row, r Request, metric string, order Order) ([]Row, error) {
	if r.View == TopDown { // what is large by itself lies below what is large in all
		order = map[Order]Order{ByMax: ByMax, BySelfMax: ByMax, ByWaste: ByWaste}[order]
	}
	measure, _ := m.metrics.Named(metric)
	if measure.Formula == "" && (order.NeedsMax() || !m.hasMeans(measure)) && r.Depth != 1 {
		if err := m.Prepare(metric); err != nil {
			return nil, err
		}
	}
	least, waiting := r.Least*math.Abs(float64(root.Inclusive.Mean)), &candidates{{row: root}}
	if math.IsNaN(least) {
		least = 0
	}
	var rows []Row
	for left := r.Top; waiting.Len() > 0 && left > 0; {
		next := heap.Pop(waiting).(candidate)
		if next.waste == 0 && next.depth > 0 {
			left--
		}
		rows = append(rows, next.row)
		if left == 0 || r.Depth > 0 && next.depth == r.Depth {
			continue
		}
		children, err := m.Below([]Row{next.row}, metric)
		if err == nil && order.NeedsMax() {
			err = m.Measure(children, metric)
		}
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			c := candidate{row: child, depth: next.depth + 1, size: math.Abs(float64(order.of(&child)))}
			if r.Least > 0 && r.View == TopDown {
				c.waste = child.Waste
			} else if r.Least > 0 && c.depth == 1 {
				c.waste = child.OwnWaste
			}
			notable := c.size > 0 && c.size >= least
			if order == ByWaste {
				notable = c.size > 0 || child.Inclusive.Mean > 0 && float64(child.Inclusive.Mean) >= least
			}
			if c.waste > 0 || r.Least == 0 || notable {
				heap.Push(waiting, c)
			}
		}
	}
	return rows, nil
}

type candidate struct {
	row         Row
	depth       int
	waste, size float64
}

// candidates is a heap with the most deserving row on top.
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)   { *c = append(*c, x.(candidate)) }

func (c candidates) Less(i, j int) bool {
	a, b := &c[i], &c[j]
	return cmp.Or(cmp.Compare(b.waste, a.waste), cmp.Compare(b.size, a.size),
		cmp.Compare(b.row.Inclusive.Mean, a.row.Inclusive.Mean), a.depth-b.depth,
		cmp.Compare(a.row.Name, b.row.Name)) < 0
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// arrange puts rows, of which the first is the root, in preorder.
func (m *Model) arrange(rows []Row, order Order) (lines []Line) {
	children := map[Key][]Row{}
	for _, r := range rows[1:] {
		children[r.Parent()] = append(children[r.Parent()], r)
	}
	for stack := []Line{{Row: rows[0]}}; len(stack) > 0; {
		line := stack[len(stack)-1]
		below := children[line.Key]
		line.Omitted = len(m.below(line.part)) - len(below)
		stack, lines = stack[:len(stack)-1], append(lines, line)
		Sort(below, order)
		for _, r := range slices.Backward(below) {
			stack = append(stack, Line{Row: r, Depth: line.Depth + 1})
		}
	}
	return lines
}
