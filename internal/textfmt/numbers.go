// Package textfmt formats the small things that all messages hold:
// quantities, names from untrusted binaries, and sets of ranks and threads.
// Its output is ASCII, apart from what the names it is given contain.
package textfmt

import (
	"math"
	"strconv"
	"strings"
)

// significantDigits is about what a few thousand samples can support.
const significantDigits = 3

// Seconds gives a time to three significant digits, in the largest unit that
// keeps it at or above one: "1.13 s", "12.3 ms", "450 us", "0 s". Whole seconds
// are never rounded away: "12,345 s". What rounds to less than a nanosecond is "0 s".
func Seconds(seconds float64) string {
	if !finite(seconds) {
		return Decimal(seconds, 0) + " s"
	}
	scale := 1.0
	for _, unit := range [...]string{"s", "ms", "us", "ns"} {
		if v := seconds * scale; exponent(v) >= 0 && v != 0 {
			return Significant(v) + " " + unit
		}
		scale *= 1000
	}
	return "0 s"
}

// Bytes gives a size to three significant digits, in powers of 1,000: "512 B", "1.50 MB".
func Bytes(bytes float64) string {
	if bytes == math.Trunc(bytes) && math.Abs(bytes) < 1000 || !finite(bytes) {
		return Decimal(bytes, 0) + " B"
	}
	units := [...]string{"B", "kB", "MB", "GB", "TB", "PB"}
	step := min(max(exponent(bytes), 0)/3, len(units)-1)
	return Significant(bytes/math.Pow(1000, float64(step))) + " " + units[step]
}

// Significant gives v to three significant digits, or to a whole number if that
// has more: "0.0123", "1.50", "12,345". Zero is "0".
func Significant(v float64) string {
	if v == 0 || !finite(v) {
		return Decimal(v, 0)
	}
	return Decimal(v, max(0, significantDigits-1-exponent(v)))
}

// exponent returns the power of ten of v's first digit, after rounding.
func exponent(v float64) int {
	_, digits, _ := strings.Cut(strconv.FormatFloat(v, 'e', significantDigits-1, 64), "e")
	power, _ := strconv.Atoi(digits) // FormatFloat wrote it
	return power
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// Decimal gives v with that many decimals and commas between thousands.
func Decimal(v float64, decimals int) string {
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	switch {
	case !finite(v):
		return text
	case strings.Trim(text, "-0.") == "":
		return strings.TrimPrefix(text, "-")
	}
	return groupThousands(text)
}

func groupThousands(number string) string {
	first := len(number) - len(strings.TrimPrefix(number, "-"))
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > first; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Percent gives a fraction as a percentage: "34%", with a decimal where one
// matters ("2.5%", "99.5%"). Only 0 is "0%" and only 1 is "100%": their close
// neighbours are "<0.1%" and ">99.9%".
func Percent(fraction float64) string {
	p := fraction * 100
	switch {
	case p > 0 && p < 0.05:
		return "<0.1%"
	case p >= 99.95 && p < 100:
		return ">99.9%"
	case math.Abs(p) < 10, p > 99 && p < 101:
		return strings.TrimSuffix(Decimal(p, 1), ".0") + "%"
	}
	return Decimal(p, 0) + "%"
}

// Count gives a number of things: "1 rank", "8,192 ranks", "2 processes". The
// noun is singular, and its plural must be regular.
func Count(n int, noun string) string {
	if n != 1 {
		noun = plural(noun)
	}
	return groupThousands(strconv.Itoa(n)) + " " + noun
}

func plural(noun string) string {
	for _, ending := range [...]string{"s", "x", "ch", "sh"} {
		if strings.HasSuffix(noun, ending) {
			return noun + "es"
		}
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok && stem != "" && !strings.ContainsAny(stem[len(stem)-1:], "aeiou") {
		return stem + "ies"
	}
	return noun + "s"
}
