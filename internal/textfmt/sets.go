package textfmt

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// maxItems is how many numbers or ranges can be taken in at a glance.
	maxItems = 4
	// maxExamples is how many items stand for a list that is too long.
	maxExamples = 3
	// minStrided is the fewest members that make a pattern rather than a list.
	minStrided = 4
)

// Numbers words a set of numbered things. The members are distinct, sorted and
// taken from 0 to total-1; a total of 0 means that the whole is unknown. With
// the noun "rank" it gives "no ranks", "rank 3", "ranks 0-15", "ranks 0, 2 and 5",
// "every 8th rank", "every 8th rank from 3", "all ranks", "all ranks but 0" or,
// when nothing short is exact, "37 ranks (0, 5, 9-12, ...)".
func Numbers(noun string, members []int, total int) string {
	switch len(members) {
	case 0:
		return "no " + plural(noun)
	case 1:
		return noun + " " + strconv.Itoa(members[0])
	case total:
		return "all " + plural(noun)
	}
	listed := items(members)
	if missing := total - len(members); missing > 0 && missing < len(members)/2 {
		// One gap is plainer than any list, and several may be plainer than a long one.
		but := items(complement(members, total))
		if missing == 1 || len(but) < len(listed) && len(but) <= maxItems {
			return "all " + plural(noun) + " but " + and(but)
		}
	}
	if phrase := strided(noun, members, total); phrase != "" {
		return phrase
	}
	if len(listed) <= maxItems {
		return plural(noun) + " " + and(listed)
	}
	return Count(len(members), noun) + " (" + examples(listed) + ")"
}

// items lists sorted numbers, with three or more in a row as a range.
func items(members []int) []string {
	var list []string
	for len(members) > 0 {
		n := 1
		for n < len(members) && members[n] == members[0]+n {
			n++
		}
		item := strconv.Itoa(members[0])
		if n > 2 {
			item += "-" + strconv.Itoa(members[n-1])
		} else {
			n = 1
		}
		list, members = append(list, item), members[n:]
	}
	return list
}

func complement(members []int, total int) []int {
	var others []int
	for n := range total {
		if _, found := slices.BinarySearch(members, n); !found {
			others = append(others, n)
		}
	}
	return others
}

// strided words members that are evenly spaced with gaps, or returns "".
func strided(noun string, members []int, total int) string {
	if len(members) < minStrided {
		return ""
	}
	first, last, step := members[0], members[len(members)-1], members[1]-members[0]
	for i, n := range members {
		if step < 2 || n != first+i*step {
			return ""
		}
	}
	phrase := "every " + ordinal(step) + " " + noun
	switch {
	case last+step < total || total == 0:
		return phrase + " from " + strconv.Itoa(first) + " to " + strconv.Itoa(last)
	case first > 0:
		return phrase + " from " + strconv.Itoa(first)
	}
	return phrase
}

func ordinal(n int) string {
	suffix := "th"
	if n%10 >= 1 && n%10 <= 3 && n/10%10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[n%10-1]
	}
	return strconv.Itoa(n) + suffix
}

// and joins a list that is not empty, as in "0, 2 and 5".
func and(list []string) string {
	last := len(list) - 1
	if last == 0 {
		return list[0]
	}
	return strings.Join(list[:last], ", ") + " and " + list[last]
}

func examples(list []string) string {
	return strings.Join(list[:maxExamples], ", ") + ", " + ellipsis
}
