package tune

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// denseRange is the most values that a range without a step has in full.
	denseRange = 128
	// rungs is the number of values to a doubling in a longer one: 9% apart.
	rungs      = 8
	mostValues = 10000
)

// Knob is something to vary.
type Knob struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	// Baseline is the value in the runs to beat, or nil if the variable is unset there.
	Baseline *string `json:"baseline"`
	// InCommand says that the command has {Name}.
	InCommand bool `json:"in_command"`
	// Default says that the user did not ask for it.
	Default bool `json:"default"`
}

// isVariable reports whether the knob is set in the environment.
func (k Knob) isVariable() bool { return !k.InCommand || strings.HasPrefix(k.Name, "OMP_") }

var (
	knobName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	knobRange = regexp.MustCompile(`^(-?\d{1,15})\.\.(-?\d{1,15})(?::([x*]?)(\d{1,15}))?$`)
	knobItem  = regexp.MustCompile(`(?s)((?:\\,|[^,])*),`)
)

// parseKnob reads NAME=ITEM,ITEM,... An item is a value, in which \, is a comma, or a range.
func parseKnob(text string) (Knob, error) {
	name, list, _ := strings.Cut(text, "=")
	if !knobName.MatchString(name) || list == "" {
		return Knob{}, errors.New("write a name and its values, as in BLOCK=16,32,64 or THREADS=1..64")
	}
	var values []string
	for _, match := range knobItem.FindAllStringSubmatch(list+",", -1) {
		item, last := strings.ReplaceAll(match[1], `\,`, ","), len(values)-1
		_, notNumber := strconv.Atoi(item)
		switch {
		case name == scheduleVariable && notNumber == nil: // which can only be a chunk size
			if last < 0 || strings.Contains(values[last], ",") {
				return Knob{},
					fmt.Errorf("%s is no schedule; give each chunk size its kind, as in dynamic,4,dynamic,16", item)
			}
			values[last] += "," + item
		case strings.Contains(item, "..") && !strings.ContainsAny(item, `/\`):
			numbers, err := parseRange(item)
			if err != nil {
				return Knob{}, err
			}
			for _, n := range numbers {
				values = append(values, strconv.FormatInt(n, 10))
			}
		default:
			values = append(values, item)
		}
	}
	seen := map[string]bool{}
	k := Knob{Name: name}
	for _, v := range values {
		if !seen[v] {
			k.Values, seen[v] = append(k.Values, v), true
		}
	}
	return k, nil
}

func parseRange(text string) (numbers []int64, err error) {
	match := knobRange.FindStringSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf(
			"%s is no range of whole numbers; write 1..64, 0..100:5 for a step, or 1..4096:x2 for doubling", text)
	}
	number := func(i int) int64 { n, _ := strconv.ParseInt(match[i], 10, 64); return n }
	first, last, multiply, step := number(1), number(2), match[3] != "", number(4)
	switch {
	case first > last:
		return nil, fmt.Errorf("%s runs backwards; write the smaller number first", text)
	case match[4] == "":
		return ladder(first, last), nil
	case multiply && (first < 1 || step < 2), step < 1:
		return nil, fmt.Errorf(
			"%s never advances; give a step of 1 or more, or a factor of 2 or more from a positive number", text)
	case !multiply && (last-first)/step >= mostValues:
		return nil, fmt.Errorf("%s has over %d values; give a larger step, or none", text, mostValues)
	}
	for n := first; n <= last; {
		numbers = append(numbers, n)
		switch {
		case !multiply:
			n += step
		case n > last/step:
			return numbers, nil
		default:
			n *= step
		}
	}
	return numbers, nil
}

// ladder thins out a long range: by ratio, through the powers of two, if it
// spans several doublings, and otherwise evenly.
func ladder(first, last int64) []int64 {
	numbers := []int64{first, last}
	if last-first >= denseRange && first >= 0 && last > 8*first {
		for rung := 0.0; math.Exp2(rung/rungs) < float64(last); rung++ {
			numbers = append(numbers, min(max(int64(math.Round(math.Exp2(rung/rungs))), first), last))
		}
	} else {
		for n := first; n < last; n += (last-first)/denseRange + 1 {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// ordered reports whether the values are more than a few numbers, rising or falling.
func (k Knob) ordered() bool {
	numbers := make([]float64, len(k.Values))
	for i, v := range k.Values {
		var err error
		numbers[i], err = strconv.ParseFloat(v, 64)
		if err != nil {
			return false
		}
	}
	rising := slices.IsSorted(numbers)
	slices.Reverse(numbers)
	return len(numbers) > 4 && (rising || slices.IsSorted(numbers))
}
