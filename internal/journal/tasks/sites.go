package tasks

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// cutoffClass is the size, as a power of two of nanoseconds, that tasks should
// reach: 16 µs, of which a runtime's few hundred nanoseconds are a per cent or two.
const cutoffClass = 14

// PathShare is what one site has of the critical path.
type PathShare struct {
	Site    string  `json:"site"`
	Seconds float64 `json:"seconds"`
	Nodes   int     `json:"nodes"`
}

// SiteSummary describes the tasks of one creation site.
type SiteSummary struct {
	Site     string      `json:"site"`
	Function string      `json:"function"`
	File     string      `json:"file,omitempty"`
	Line     int         `json:"line,omitempty"`
	Tasks    int64       `json:"tasks"`
	Work     float64     `json:"work_seconds"`
	Sizes    []SizeClass `json:"sizes"` // from the smallest that has tasks to the largest
	Cutoff   *Cutoff     `json:"cutoff,omitempty"`
}

// SizeClass counts the tasks whose own work is at least From, and less than twice that.
type SizeClass struct {
	From  float64 `json:"min_seconds"`
	Tasks int64   `json:"tasks"`
}

// Cutoff estimates the effect of creating no task with less work than Size, descendants included.
type Cutoff struct {
	Size    float64 `json:"size_seconds"`
	Avoided int64   `json:"avoided_tasks"`
	// Saving is their share of the scheduler delay, for each worker.
	Saving float64 `json:"saving_seconds"`
}

func classSeconds(class int) float64 { return (time.Duration(1) << class).Seconds() }

func (g *Graph) pathShares() []PathShare {
	shares := make([]PathShare, len(g.Sites)+1)
	path, _ := g.CriticalPath()
	for _, i := range path {
		if n := g.Nodes[i]; n.Kind != Join {
			s := &shares[n.Site+1]
			s.Seconds, s.Nodes = s.Seconds+n.Span.Seconds(), s.Nodes+1
		}
	}
	for i := range shares {
		shares[i].Site = g.siteName(i - 1)
	}
	slices.SortStableFunc(shares, func(a, b PathShare) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return slices.DeleteFunc(shares, func(s PathShare) bool { return s.Nodes == 0 })
}

func (g *Graph) siteSummaries(t Totals) []SiteSummary {
	summaries := []SiteSummary{}
	for _, s := range g.Sites {
		if s.Tasks > 0 {
			summaries = append(summaries, SiteSummary{s.Name(), s.Function, s.File, s.Line, s.Tasks, s.Work.Seconds(),
				s.Sizes.classes(), s.cutoff(t)})
		}
	}
	slices.SortStableFunc(summaries, func(a, b SiteSummary) int { return cmp.Compare(b.Work, a.Work) })
	return summaries
}

func (h *Histogram) classes() []SizeClass {
	classes, used := []SizeClass{}, 0
	for class, n := range h {
		if n > 0 || used > 0 {
			classes = append(classes, SizeClass{classSeconds(class), n})
		}
		if n > 0 {
			used = len(classes)
		}
	}
	return classes[:used]
}

// cutoff returns nil unless it would remove most of the site's tasks.
func (s Site) cutoff(t Totals) *Cutoff {
	var small int64
	var work float64
	for class := range cutoffClass {
		small += s.Subtrees[class]
		work += float64(s.Sizes[class]) * 1.5 * classSeconds(class)
	}
	avoided := small - int64(math.Ceil(min(work, s.Work.Seconds())/classSeconds(cutoffClass)))
	if 2*avoided <= s.Tasks || t.Workers == 0 {
		return nil
	}
	return &Cutoff{classSeconds(cutoffClass), avoided,
		t.Delay * float64(avoided) / float64(t.Tasks) / float64(t.Workers)}
}
