// Package numlist reads lists of numbers such as "0-3,8,16-63:4", in which ranks,
// threads and cores are given.
package numlist

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxCores is more than any host has.
const MaxCores = 1 << 13

// Range is every Step-th number from First up to Last.
type Range struct{ First, Last, Step int }

// List is a union of ranges.
type List []Range

var item = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9})(?::(\d{1,9}))?)?$`)

// Parse reads a list, which must not be empty.
func Parse(text string) (List, error) {
	var list List
	for part := range strings.SplitSeq(text, ",") {
		match := item.FindStringSubmatch(strings.TrimSpace(part))
		number := func(i, otherwise int) int {
			if match == nil || match[i] == "" {
				return otherwise
			}
			n, _ := strconv.Atoi(match[i])
			return n
		}
		r := Range{number(1, 0), number(2, number(1, -1)), number(3, 1)}
		if r.Last < r.First || r.Step == 0 {
			return nil, fmt.Errorf("%q is no range; write numbers and ranges, as in 0-3,8 or 0-1023:16 for every 16th",
				part)
		}
		list = append(list, r)
	}
	return list, nil
}

// Contains reports whether n is in the list.
func (l List) Contains(n int) bool {
	return slices.ContainsFunc(l, func(r Range) bool { return n >= r.First && n <= r.Last && (n-r.First)%r.Step == 0 })
}

// Below yields the list's numbers that are less than limit, range by range.
func (l List) Below(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range l {
			for n := r.First; n <= r.Last && n < limit; n += r.Step {
				if !yield(n) {
					return
				}
			}
		}
	}
}
