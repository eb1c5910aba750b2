package readkit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// Worker is the rank and thread that a file stands for.
type Worker struct{ Rank, Thread int }

const patternAdvice = "say where the rank is with --rank-pattern, as in --rank-pattern 'rank(\\d+)'"

var (
	number     = regexp.MustCompile(`\d+`)
	rankWord   = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:mpi)?rank[-_.=]?(\d+)`)
	threadWord = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:thread|tid)[-_.=]?(\d+)`)
)

// CheckPattern reports what is wrong with a value of --rank-pattern.
func CheckPattern(pattern string) error {
	if pattern == "" {
		return nil
	}
	_, _, _, err := compile(pattern)
	return err
}

// compile also returns the indices of the groups for the rank and the thread, or -1.
func compile(pattern string) (re *regexp.Regexp, rank, thread int, err error) {
	if re, err = regexp.Compile(pattern); err != nil {
		return nil, 0, 0, fmt.Errorf("--rank-pattern is no regular expression: %w", err)
	}
	rank, thread = re.SubexpIndex("rank"), re.SubexpIndex("thread")
	for i := 1; i <= re.NumSubexp() && rank < 0; i++ {
		if i != thread {
			rank = i
		}
	}
	if rank < 0 && thread < 0 {
		err = fmt.Errorf("--rank-pattern %s has no group; put the rank in brackets, as in 'rank(\\d+)'", pattern)
	}
	return re, rank, thread, err
}

// Workers tells from their paths which worker each file is. No two are the same.
func Workers(paths []string, pattern string) ([]Worker, []cct.Warning, error) {
	var workers []Worker
	var warnings []cct.Warning
	var err error
	if pattern != "" {
		workers, err = matchWorkers(paths, pattern)
	} else {
		workers, warnings, err = guessWorkers(paths)
	}
	if err != nil {
		return nil, nil, err
	}
	owners := map[Worker]string{}
	for i, w := range workers {
		if other, taken := owners[w]; taken {
			return nil, nil,
				fmt.Errorf("%s and %s are both named as rank %d; give the files of one run, each once, or %s",
					other, paths[i], w.Rank, patternAdvice)
		}
		if max(w.Rank, w.Thread) >= MaxRank {
			return nil, nil, fmt.Errorf("the number in %s is too large for a rank or a thread; %s",
				paths[i], patternAdvice)
		}
		owners[w] = paths[i]
	}
	return workers, warnings, nil
}

func matchWorkers(paths []string, pattern string) ([]Worker, error) {
	re, rank, thread, err := compile(pattern)
	if err != nil {
		return nil, err
	}
	workers := make([]Worker, len(paths))
	for i, path := range paths {
		match := re.FindStringSubmatch(filepath.Base(path))
		for _, longer := range []string{filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)), path} {
			if match == nil {
				match = re.FindStringSubmatch(filepath.ToSlash(longer))
			}
		}
		if match == nil || rank > 0 && !isNumber(match[rank]) ||
			thread > 0 && match[thread] != "" && !isNumber(match[thread]) {
			return nil, fmt.Errorf("--rank-pattern %s finds no number in %s; change the pattern, or leave the file out",
				pattern, path)
		}
		if rank > 0 {
			workers[i].Rank = value(match[rank])
		}
		if thread > 0 {
			workers[i].Thread = value(match[thread])
		}
	}
	return workers, nil
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// value is that of some digits: 0 for none, and the largest int for too many.
func value(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// guessWorkers goes by the words "rank" and "thread", or else by the one number that varies.
func guessWorkers(paths []string) ([]Worker, []cct.Warning, error) {
	names := tails(paths)
	workers := make([]Worker, len(paths))
	threads, threaded := takeNumbers(names, threadWord)
	ranks, sure := takeNumbers(names, rankWord)
	if !sure {
		var columns int
		ranks, columns = varying(names)
		if columns > 1 || columns == 0 && len(paths) > 1 && !threaded {
			return nil, nil, fmt.Errorf("cannot tell the ranks from names such as %s and %s; %s", paths[0],
				paths[len(paths)-1], patternAdvice)
		}
	}
	var warnings []cct.Warning
	if !sure && renumber(ranks) {
		warnings = []cct.Warning{{Code: "assumed_ranks",
			Message: "the numbers in the files' names look like process ids, so the ranks are " +
				"numbered from 0 in their order, and a missing file goes unnoticed; " +
				"--rank-pattern takes them as they stand"}}
	}
	for i := range workers {
		workers[i] = Worker{ranks[i], threads[i]}
	}
	return workers, warnings, nil
}

// tails strips the folders that all paths share.
func tails(paths []string) []string {
	names := make([]string, len(paths))
	var common string
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		names[i] = filepath.ToSlash(path)
		if i == 0 {
			common = names[0][:strings.LastIndexByte(names[0], '/')+1]
		}
		for !strings.HasPrefix(names[i], common) {
			common = common[:strings.LastIndexByte(common[:len(common)-1], '/')+1]
		}
	}
	for i := range names {
		names[i] = names[i][len(common):]
	}
	return names
}

// takeNumbers cuts the number after a word out of the names, if all have one.
// Otherwise it returns zeros.
func takeNumbers(names []string, word *regexp.Regexp) ([]int, bool) {
	numbers, rest := make([]int, len(names)), make([]string, len(names))
	for i, name := range names {
		matches := word.FindAllStringSubmatchIndex(name, -1)
		if matches == nil {
			return make([]int, len(names)), false
		}
		at := matches[len(matches)-1]
		numbers[i], rest[i] = value(name[at[2]:at[3]]), name[:at[2]]+name[at[3]:]
	}
	copy(names, rest)
	return numbers, true
}

// varying returns the number that differs between names, and how many do.
// Numbers that always agree, as in 3/cpu.3.pprof, count as one.
func varying(names []string) (numbers []int, count int) {
	var columns [][]int
	for i, name := range names {
		found := number.FindAllString(name, -1)
		if i == 0 {
			columns = make([][]int, len(found))
		}
		if len(found) != len(columns) {
			return nil, 2
		}
		for k, digits := range found {
			columns[k] = append(columns[k], value(digits))
		}
	}
	columns = slices.DeleteFunc(columns, func(c []int) bool { return slices.Min(c) == slices.Max(c) })
	columns = slices.CompactFunc(columns, slices.Equal)
	if len(columns) == 0 {
		return make([]int, len(names)), 0
	}
	return columns[0], len(columns)
}

// renumber counts from 0 instead of numbers that are too high and too few to be
// a job's ranks, and reports whether it did.
func renumber(numbers []int) bool {
	const lowestPID = 100
	distinct := slices.Compact(slices.SortedFunc(slices.Values(numbers), cmp.Compare))
	if distinct[0] < lowestPID || distinct[len(distinct)-1] < 2*len(distinct) {
		return false
	}
	for i, n := range numbers {
		numbers[i], _ = slices.BinarySearch(distinct, n)
	}
	return true
}
