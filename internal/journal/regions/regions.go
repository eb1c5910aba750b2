// Package regions compares the exact counts and times of named regions across workers.
package regions

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/metrics"
)

// maxDepth is beyond what the agent writes.
const maxDepth = 64

// errNoRegions is returned for a run in which no thread started one.
var errNoRegions = errors.New(
	"this run has no named regions; mark some with the calls that `hpcimb header` prints, and measure again")

// Report lists the regions of a run, each before those within it, and otherwise the longest first.
type Report struct {
	Regions []*Region `json:"regions"`
	// HelperCount is the number of instances that are left out, since their threads are no workers.
	HelperCount int64         `json:"helper_count"`
	Warnings    []cct.Warning `json:"warnings"`
}

// Region is all instances of a name within the same enclosing regions. Its
// statistics are over the workers that ran it, and include the regions within it.
type Region struct {
	Path          []string `json:"path"`
	Count         int64    `json:"count"`
	MeanSeconds   float64  `json:"mean_seconds"`
	MinSeconds    float64  `json:"min_seconds"`
	MaxSeconds    float64  `json:"max_seconds"`
	ExcessSeconds float64  `json:"excess_seconds"` // of the max over the mean
	Heaviest      *Share   `json:"heaviest"`       // nil if only the regions within it ran
	Workers       []Share  `json:"by_worker"`      // by rank, then thread

	children map[string]*Region
}

// Share is one worker's part in a region. An instance counts where it was started.
type Share struct {
	Rank    int     `json:"rank"`
	Thread  int     `json:"thread"`
	Host    string  `json:"host"`
	Count   int64   `json:"count"`
	Seconds float64 `json:"seconds"`
}

// Analyse reports on the workers with the given sorted indices, or on all for nil.
func Analyse(data metrics.Data, workers []int) (*Report, error) {
	root, r := &Region{}, &Report{Regions: []*Region{}}
	var err error
	r.Warnings, err = read(data, workers, func(worker Share, paths []path) {
		if worker.Thread >= 0 {
			root.add(worker, paths)
			return
		}
		for _, p := range paths {
			r.HelperCount += p.count
		}
	})
	if err != nil {
		return nil, err
	}
	r.list(root)
	return r, nil
}

// read passes on the totals of each thread of the chosen workers, or of all threads, in the order of the workers.
func read(data metrics.Data, workers []int, use func(worker Share, paths []path)) ([]cct.Warning, error) {
	if !journal.Has(data, cct.RegionStream) {
		return nil, errNoRegions
	}
	all, chosen := data.Run().Workers, map[[2]int]bool{}
	for _, i := range workers {
		chosen[[2]int{all[i].Rank, all[i].Thread}] = true
	}
	var faults faults
	err := journal.Each(data, cct.RegionStream, workers, func(r journal.Rank) error {
		slices.SortStableFunc(r.Journals.List, func(a, b cct.Journal) int { return a.Thread - b.Thread })
		for _, j := range r.Journals.List {
			if j.Stream == cct.RegionStream && (workers == nil || chosen[[2]int{r.Number, j.Thread}]) {
				regions, whole := decode(j.Data)
				faults.add(regions, whole)
				use(Share{Rank: r.Number, Thread: j.Thread, Host: r.Host}, regions.paths)
			}
		}
		return nil
	})
	return faults.warnings(), err
}

// add takes in one thread. A worker may have had several, which come one after the other.
func (r *Region) add(worker Share, paths []path) {
	regions := make([]*Region, len(paths))
	for i, p := range paths {
		parent := r
		if p.parent >= 0 && len(regions[p.parent].Path) < maxDepth {
			parent = regions[p.parent]
		}
		region := parent.child(cct.RegionFrame(p.name).Name)
		regions[i] = region
		if p.count == 0 && p.nanoseconds == 0 { // a team knows of the regions around it
			continue
		}
		n := len(region.Workers)
		if n == 0 || region.Workers[n-1].Rank != worker.Rank || region.Workers[n-1].Thread != worker.Thread {
			region.Workers = append(region.Workers, worker)
		}
		share := &region.Workers[len(region.Workers)-1]
		share.Count += p.count
		share.Seconds += time.Duration(p.nanoseconds).Seconds()
	}
}

func (r *Region) child(name string) *Region {
	if r.children == nil {
		r.children = map[string]*Region{}
	}
	if r.children[name] == nil {
		r.children[name] = &Region{Path: append(slices.Clip(r.Path), name), Workers: []Share{}}
	}
	return r.children[name]
}

// Name is the last of the path.
func (r *Region) Name() string { return r.Path[len(r.Path)-1] }

func (r *Region) summarise() {
	if len(r.Workers) == 0 {
		return
	}
	var seconds metrics.Accumulator
	for i, s := range r.Workers {
		if i == 0 || s.Seconds > seconds.Max {
			r.Heaviest = &r.Workers[i]
		}
		r.Count += s.Count
		seconds.Add(s.Seconds, 1)
	}
	r.MinSeconds, r.MeanSeconds, r.MaxSeconds = seconds.Min, seconds.Mean, seconds.Max
	r.ExcessSeconds = max(r.MaxSeconds-r.MeanSeconds, 0)
}

func (r *Report) list(parent *Region) {
	var children []*Region
	for _, child := range parent.children {
		child.summarise()
		children = append(children, child)
	}
	slices.SortFunc(children, func(a, b *Region) int {
		return cmp.Or(cmp.Compare(b.MaxSeconds, a.MaxSeconds), cmp.Compare(a.Name(), b.Name()))
	})
	for _, child := range children {
		r.Regions = append(r.Regions, child)
		r.list(child)
	}
}
