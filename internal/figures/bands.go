package figures

// A few functions must explain a whole tree. The outermost would say only "main",
// and the innermost leave nearly all to "other" in a large program. So a function
// gets a band if it is the smallest whose time, with its callees' and without what
// has a band already, reaches a bar. The bar rises until the bands are few enough.

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// The bar starts at a share of the total that still shows as a band.
const lowestBar, barGrowth = 0.01, 1.4

// bands gives contexts to named bands.
type bands struct {
	tree  *cct.Tree
	costs []int64 // exclusive, of each context
	names []string
	given int   // how many names there were before fill
	of    []int // for each context 1 + an index into names, or 0
}

func newBands(tree *cct.Tree, costs []int64) *bands {
	return &bands{tree: tree, costs: costs, of: make([]int, tree.Len())}
}

// claim gives a name all that has no band yet in and below some contexts.
func (b *bands) claim(name string, contexts []cct.ContextID) {
	if !slices.Contains(b.names, name) {
		b.names = append(b.names, name)
	}
	band := 1 + slices.Index(b.names, name)
	for id, below := range b.tree.Below(contexts) {
		if below && b.of[id] == 0 {
			b.of[id] = band
		}
	}
}

// withCaller puts the caller before the name of some contexts, if their code also costs much time elsewhere.
func (b *bands) withCaller(name string, contexts []cct.ContextID) string {
	const much = 0.05
	var namesakes []cct.ContextID
	for id := range cct.ContextID(b.tree.Len()) {
		if b.tree.Frame(id).Name == b.tree.Frame(contexts[0]).Name {
			namesakes = append(namesakes, id)
		}
	}
	shared := b.costBelow(namesakes) > (1+much)*b.costBelow(contexts)
	functions := slices.DeleteFunc(b.tree.Path(contexts[0]), func(f cct.Frame) bool { return f.Kind == cct.Loop })
	if !shared || len(functions) < 2 {
		return name
	}
	return functions[len(functions)-2].Name + " > " + name
}

func (b *bands) costBelow(contexts []cct.ContextID) (sum float64) {
	for id, below := range b.tree.Below(contexts) {
		if below {
			sum += float64(b.costs[id])
		}
	}
	return sum
}

// unclaimed returns each context's inclusive cost, without what has a band.
func (b *bands) unclaimed() []int64 {
	sums := make([]int64, len(b.costs))
	for id := len(sums) - 1; id >= 0; id-- {
		if b.of[id] == 0 {
			sums[id] += b.costs[id]
		}
		if id > 0 {
			sums[b.tree.Parent(cct.ContextID(id))] += sums[id]
		}
	}
	return sums
}

// function is the outermost calls of one name: recursion counts once.
type function struct {
	name     string
	contexts []cct.ContextID
}

// candidates lists the user's functions that cost at least some amount, callers first.
func (b *bands) candidates(ruleSet *rules.Rules, least float64) (list []function) {
	inclusive, index := b.unclaimed(), map[string]int{}
	for id := cct.ContextID(1); int(id) < b.tree.Len(); id++ {
		f := b.tree.Frame(id)
		if inclusive[id] == 0 || f.Kind != cct.Function && f.Kind != cct.Inlined && f.Kind != cct.Region {
			continue
		}
		if _, ok := index[f.Name]; !ok {
			index[f.Name], list = len(list), append(list, function{name: f.Name})
		}
		list[index[f.Name]].contexts = append(list[index[f.Name]].contexts, id)
	}
	list = slices.DeleteFunc(list, func(f function) bool { return f.cost(inclusive) < least })
	for i, f := range list {
		list[i].contexts = slices.DeleteFunc(f.contexts, func(id cct.ContextID) bool {
			stack := b.tree.Path(id)
			last := len(stack) - 1
			region := stack[last].Kind == cct.Region
			stack[last].Kind = cct.Function // the rules forget at nothing else
			return slices.ContainsFunc(stack[:last], func(caller cct.Frame) bool { return caller.Name == f.name }) ||
				!region && !ruleSet.Forgets(stack)
		})
	}
	return list
}

func (f function) cost(inclusive []int64) (sum float64) {
	for _, id := range f.contexts {
		sum += float64(inclusive[id])
	}
	return sum
}

// fill returns the bands with functions added, up to the given number in all.
func (b *bands) fill(ruleSet *rules.Rules, most int) *bands {
	bar := max(1, lowestBar*float64(newBands(b.tree, b.costs).unclaimed()[0]))
	for list := b.candidates(ruleSet, bar); ; bar *= barGrowth {
		trial := &bands{tree: b.tree, costs: b.costs, names: slices.Clone(b.names), given: len(b.names),
			of: slices.Clone(b.of)}
		for len(trial.names) <= most {
			f, ok := smallest(list, trial.unclaimed(), bar)
			if !ok {
				return trial
			}
			trial.claim(f.name, f.contexts)
		}
	}
}

// smallest returns the cheapest function that reaches the bar; of equal ones, the callee.
func smallest(list []function, inclusive []int64, bar float64) (best function, found bool) {
	var least float64
	for _, f := range list {
		if cost := f.cost(inclusive); cost >= bar && (!found || cost <= least) {
			best, least, found = f, cost, true
		}
	}
	return best, found
}
