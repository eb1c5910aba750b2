package layout

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/plots"
)

// check draws a picture into the folder that go test can be asked to keep.
func check(t *testing.T, name string, p *Picture, err error) *Picture {
	t.Helper()
	require.NoError(t, err)
	assert.Less(t, len(slices.Concat(p.Hints...)), 2*mostCells, "the shapes are bounded")
	var file bytes.Buffer
	require.NoError(t, plots.Shapes(&file, "png", p.Diagram))
	require.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".png"), file.Bytes(), 0o666))
	return p
}

func shapesOf(p *Picture, prefix string) (shapes []plots.Shape) {
	for _, g := range p.Groups {
		if strings.HasPrefix(g.Name, prefix) {
			shapes = append(shapes, g.Shapes...)
		}
	}
	return shapes
}

func area(shapes []plots.Shape) (sum float64) {
	for _, s := range shapes {
		sum += (s.X1 - s.X0) * (s.Y1 - s.Y0)
	}
	return sum
}

func TestFewChunksAreEachDrawn(t *testing.T) {
	l := dynamicLoop(2, 10, 1, func(i int) float64 { return 0.01 * float64(1+i) })
	p, err := Chunks(l, Window{})
	shapes := shapesOf(check(t, "ten-chunks", p, err), "a chunk")
	require.Len(t, shapes, 10)
	assert.Equal(t, plots.Shape{X0: 2, X1: 2.01, Y0: 0.12, Y1: 0.88, Label: "0"}, shapes[0])

	p, err = Iterations(l, Window{})
	assert.InDelta(t, 0.55, area(shapesOf(check(t, "ten-iterations", p, err), "mean")), 1e-9)
	assert.Len(t, p.Groups, 1, "a rising cost has no outliers")
}

func TestOneSlowChunkAmongAMillionIsNamed(t *testing.T) {
	l := dynamicLoop(64, 1_000_000, 1, func(i int) float64 {
		return 1e-6*float64(1+i%3) + map[bool]float64{true: 5e-5}[i == 777_777]
	})
	p, err := Chunks(l, Window{})
	assert.Contains(t, check(t, "million-chunks", p, err).Note, "Slowest: iteration 777777 on thread")
	p, err = Iterations(l, Window{})
	marks := shapesOf(check(t, "million-iterations", p, err), "the dearest iterations")
	require.Len(t, marks, 1)
	assert.Equal(t, "777777", marks[0].Label)
	assert.InDelta(t, 5.1e-5, marks[0].Y0, 1e-12)
}

func TestManyInstancesShowTheSlowestChunk(t *testing.T) {
	l := dynamicLoop(8, 40, 100, func(i int) float64 { return 1e-3 + map[int]float64{30: 8e-3}[i] })
	l.Chunks[2030].Seconds += 1e-6
	p, err := Chunks(l, Window{})
	check(t, "instances-chunks", p, err)
	assert.True(t, p.X.Min < l.Chunks[2030].StartSeconds && l.Chunks[2030].EndSeconds < p.X.Max)
	assert.Less(t, p.view().length(), p.Whole.length()/10)
	p, err = Chunks(l, p.Whole)
	assert.Equal(t, p.Whole, check(t, "instances-all", p, err).view())
	p, err = Iterations(l, Window{})
	assert.Contains(t, check(t, "instances-iterations", p, err).Note, "30 (9.00 ms)")
}

func TestWhatIsAbsentIsExplained(t *testing.T) {
	l := dynamicLoop(2, 2, 1, func(int) float64 { return 1 })
	_, err := Chunks(l, Window{From: 7})
	require.EqualError(t, err, "nothing ran in that stretch; choose a stretch that overlaps 2.00 to 3.00 s")
	l.Bounds, l.Costs = loops.HiddenBounds, nil
	_, err = Iterations(l, Window{})
	require.ErrorContains(t, err, "the runtime hides which iterations")
	for _, part := range []string{"s7", "s-1/r0-2", "r0-1", "s-1/s0/r3-1", "x"} {
		_, err = Graph(producer(2, 8, 8), part, Window{})
		assert.ErrorAs(t, err, new(EmptyError), part)
	}
}

func TestTasksAtEverySize(t *testing.T) {
	for name, g := range map[string]*tasks.Graph{
		"small": recursion(2, 3), "deep": recursion(64, 13), "few": producer(4, 12, 3),
		"flat": producer(64, 20_000, 48),
	} {
		require.NoError(t, g.Check())
		work := 0.0
		for _, n := range g.Nodes {
			work += n.Work.Seconds()
		}
		p, err := Tasks(g, Window{})
		check(t, name+"-tasks", p, err)
		assert.InEpsilon(t, work, area(shapesOf(p, "running")), 1e-6)
		assert.InEpsilon(t, p.Whole.length()*float64(len(g.Threads)),
			work+area(shapesOf(p, "scheduler"))+area(shapesOf(p, "no work")), 1e-6)

		p, err = Steals(g, Window{})
		assert.Len(t, shapesOf(check(t, name+"-steals", p, err), "from victim"), min(len(g.Steals()), mostArrows), name)

		p, err = Graph(g, "", Window{})
		assert.LessOrEqual(t, len(check(t, name+"-graph", p, err).Y[0].Rows), mostRows)
		assert.NotEmpty(t, shapesOf(p, "critical path"))
	}
}

func TestASmallGraphHasEveryEdge(t *testing.T) {
	p, err := Graph(producer(4, 12, 3), "", Window{})
	require.NoError(t, err)
	assert.Len(t, p.Y[0].Rows, 13)
	assert.Len(t, shapesOf(p, "creates"), 3+9*2, "those to tasks that start later have a bend")
	assert.Len(t, shapesOf(p, "dependence"), 9)
}

func TestAPartKeepsItsDependences(t *testing.T) {
	p, err := Graph(producer(4, 100, 3), "s-1/s0/r10-12", Window{})
	require.NoError(t, err)
	assert.Equal(t, []string{"lu.c:7", "lu.c:7", "linked: lu.c:7 (4)"}, p.Y[0].Rows)
	assert.Len(t, shapesOf(p, "dependence"), 4)
}

func TestExpandingReachesEveryTask(t *testing.T) {
	for _, g := range []*tasks.Graph{recursion(4, 7), producer(4, 400, 5)} {
		f, alone := newTaskTree(g), map[int]bool{}
		for parts := []string{""}; len(parts) > 0; parts = parts[1:] {
			chosen, ok := f.find(parts[0])
			require.True(t, ok, parts[0])
			for _, row := range f.rowsFor(chosen) {
				if f.expands(row) {
					require.NotEqual(t, chosen.name, row.name)
					parts = append(parts, row.name)
				} else {
					alone[row.members[0]] = true
				}
			}
		}
		assert.Len(t, alone, len(g.Tasks))
	}
}
