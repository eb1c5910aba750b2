// Package tau reads the profiles of TAU: a text file profile.NODE.CONTEXT.THREAD
// for each thread, in a folder MULTI__NAME for each metric if there are several.
// A file lists timers and call paths, with their calls and their exclusive and
// inclusive values, and then user events.
//
// The files are read twice: once to learn the call tree that all share, and once for their values.
package tau

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
)

// Format is the entry for TAU's profiles.
var Format = readkit.Format{
	Name: "TAU profiles",
	IsFolder: func(path string) bool {
		return slices.ContainsFunc(filesIn(path), func(name string) bool {
			head, _ := unzip.Head(name, readkit.HeadSize) // an unreadable file is not recognised
			return sniff(head)
		})
	},
	IsFile: sniff,
	Many:   true,
	Open:   open,
}

func sniff(head []byte) bool {
	lines := readkit.Lines(bytes.NewReader(head))
	return lines.Scan() && firstLine.Match(bytes.TrimSpace(lines.Bytes()))
}

var fileName = regexp.MustCompile(`^profile\.(\d{1,7})\.(\d{1,3})\.(\d{1,4})(\.gz)?$`)

// contextThreads sets the threads of a node's contexts apart. Nearly all runs have the context 0 alone.
const contextThreads = 10000

// filesIn lists the profiles in a folder and in its folders of metrics.
func filesIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // a file has none
	for _, e := range entries {
		if path := filepath.Join(folder, e.Name()); fileName.MatchString(e.Name()) {
			paths = append(paths, path)
		} else if strings.HasPrefix(e.Name(), "MULTI__") && !strings.HasPrefix(filepath.Base(folder), "MULTI__") {
			paths = append(paths, filesIn(path)...)
		}
	}
	return paths
}

func open(r readkit.Request) (*readkit.Contents, error) {
	var paths []string
	for _, path := range r.Paths {
		inside := filesIn(path)
		if len(inside) == 0 {
			inside = []string{path}
		}
		paths = append(paths, inside...)
	}
	run, err := scanFiles(paths)
	if err != nil {
		return nil, err
	}
	ranks, warnings, err := run.assign(r.RankPattern)
	if err != nil {
		return nil, err
	}
	if !run.tree.exported { // whose ranks may have run one after another
		warnings = append(warnings, run.mixedRuns(ranks)...)
	}
	contents := &readkit.Contents{Warnings: append(warnings, run.warnings()...)}
	numbers := slices.Sorted(maps.Keys(ranks))
	for _, rank := range numbers {
		contents.Sources = append(contents.Sources, readkit.Source(func() (*cct.Profile, error) {
			return run.profile(rank, numbers[len(numbers)-1]+1, ranks[rank])
		}))
	}
	return contents, nil
}

// unreadable returns nil for nil.
func unreadable(path string, cause error) error {
	if cause == nil {
		return nil
	}
	if readkit.IsFatal(cause) {
		return fmt.Errorf("cannot read %s: %w", path, cause)
	}
	return fmt.Errorf("cannot read %s: %w; copy it again if it is a copy, or move it away to merge the others", path,
		cause)
}

// threads has the files of each thread of a rank, by their metrics.
type threads map[int]map[string]string

// assign gives each file to its thread, which must have one for each metric.
func (r *run) assign(pattern string) (ranks map[int]threads, warnings []cct.Warning, err error) {
	ranks = map[int]threads{}
	var all []map[string]string
	for _, metric := range slices.Sorted(maps.Keys(r.files)) {
		paths := r.files[metric]
		var workers []readkit.Worker
		if workers, warnings, err = workersOf(paths, pattern); err != nil {
			return nil, nil, err
		}
		for i, w := range workers {
			if ranks[w.Rank] == nil {
				ranks[w.Rank] = threads{}
			}
			if ranks[w.Rank][w.Thread] == nil {
				ranks[w.Rank][w.Thread] = map[string]string{}
				all = append(all, ranks[w.Rank][w.Thread])
			}
			if other := ranks[w.Rank][w.Thread][metric]; other != "" {
				return nil, nil, fmt.Errorf("%s and %s both hold rank %d thread %d; "+
					"give the files of one run, each once", other, paths[i], w.Rank, w.Thread)
			}
			ranks[w.Rank][w.Thread][metric] = paths[i]
		}
	}
	for _, files := range all {
		for _, metric := range slices.Sorted(maps.Keys(r.files)) {
			if files[metric] == "" {
				return nil, nil, fmt.Errorf(
					"%s has no counterpart with the metric %s; copy it again, or name only the folder of the time",
					slices.Min(slices.Collect(maps.Values(files))), metric)
			}
		}
	}
	return ranks, warnings, nil
}

func workersOf(paths []string, pattern string) ([]readkit.Worker, []cct.Warning, error) {
	workers := make([]readkit.Worker, len(paths))
	for i, path := range paths {
		match := fileName.FindStringSubmatch(filepath.Base(path))
		if match == nil || pattern != "" {
			return readkit.Workers(paths, pattern)
		}
		workers[i] = readkit.Worker{Rank: number(match[1]), Thread: number(match[2])*contextThreads + number(match[3])}
	}
	return workers, nil, nil
}

// number is 0 for what is none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func program(f *file) string {
	name := f.metadata["Executable"]
	return cmp.Or(name[strings.LastIndexByte(name, '/')+1:], "TAU profiles")
}
