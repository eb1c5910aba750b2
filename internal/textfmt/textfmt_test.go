package textfmt

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
)

func TestSeconds(t *testing.T) {
	for seconds, want := range map[float64]string{
		0: "0 s", 1e-12: "0 s", 4e-9: "4.00 ns", 450e-6: "450 us", 0.01234: "12.3 ms", 0.9994: "999 ms",
		0.9996: "1.00 s", 1.1312: "1.13 s", 9.996: "10.0 s", 754.4: "754 s", 999.6: "1,000 s",
		12345.2: "12,345 s", -0.25: "-250 ms", -123456: "-123,456 s", math.Inf(1): "+Inf s", math.NaN(): "NaN s",
	} {
		assert.Equal(t, want, Seconds(seconds), seconds)
	}
}

func TestDecimals(t *testing.T) {
	assert.Equal(t, "0.0123", Significant(0.012345))
	assert.Equal(t, "0", Significant(0))
	assert.Equal(t, "1,234,567.8912", Decimal(1234567.8912, 4))
	assert.Equal(t, "0.0", Decimal(-0.01, 1))
}

func TestPercent(t *testing.T) {
	for fraction, want := range map[float64]string{
		0: "0%", 1e-5: "<0.1%", 0.001: "0.1%", 0.025: "2.5%", 0.05: "5%", 0.0999: "10%", 0.341: "34%",
		0.995: "99.5%", 0.9999: ">99.9%", 1: "100%", 1.004: "100.4%", 81.91: "8,191%", -0.2: "-20%",
	} {
		assert.Equal(t, want, Percent(fraction), fraction)
	}
}

func TestCount(t *testing.T) {
	assert.Equal(t, "0 ranks", Count(0, "rank"))
	assert.Equal(t, "1 rank", Count(1, "rank"))
	assert.Equal(t, "8,192 ranks", Count(8192, "rank"))
	assert.Equal(t, "2 processes", Count(2, "process"))
	assert.Equal(t, "2 binaries", Count(2, "binary"))
	assert.Equal(t, "2 keys", Count(2, "key"))
}

func TestText(t *testing.T) {
	for name, want := range map[string]string{
		`Größe<λ>::op"'\ 计算`: `Größe<λ>::op"'\ 计算`,
		"\x1b[2Jf\r\n\t\x7f": `\x1b[2Jf\r\n\t\x7f`,
		"a\u202eb\u2066":     `a\u202eb\u2066`,
		"\u009b\u2028":       `\u009b\u2028`,
		"\xff\xc3 \ufffd":    `\xff\xc3 ` + "\ufffd",
	} {
		assert.Equal(t, want, Text(name))
	}
}

func TestShorten(t *testing.T) {
	for width, want := range map[int]string{-1: "", 0: "", 2: "..", 4: "α...", 7: "αβ...ηθ", 8: "αβγδεζηθ"} {
		assert.Equal(t, want, Shorten("αβγδεζηθ", width))
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b]0;title\a\xf0\x9f\u200f", uint8(9))
	f.Fuzz(func(t *testing.T, name string, width uint8) {
		safe := Text(name)
		assert.True(t, utf8.ValidString(safe))
		assert.False(t, strings.ContainsFunc(safe, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }))
		assert.Equal(t, safe, Text(safe))
		assert.Equal(t, min(int(width), utf8.RuneCountInString(safe)),
			utf8.RuneCountInString(Shorten(safe, int(width))))
	})
}

// steps returns first, first+step and so on, up to last.
func steps(first, last, step int) []int {
	var numbers []int
	for n := first; n <= last; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

func TestNumbers(t *testing.T) {
	for want, members := range map[string][]int{
		"no ranks":                    nil,
		"rank 3":                      {3},
		"ranks 0 and 1":               {0, 1},
		"ranks 0-15":                  steps(0, 15, 1),
		"ranks 0-47":                  steps(0, 47, 1),
		"ranks 0, 2 and 5":            {0, 2, 5},
		"ranks 0-2 and 9":             {0, 1, 2, 9},
		"every 8th rank":              steps(0, 63, 8),
		"every 8th rank from 3":       steps(3, 63, 8),
		"every 2nd rank from 0 to 30": steps(0, 30, 2),
		"every 12th rank":             steps(0, 63, 12),
		"all ranks":                   steps(0, 63, 1),
		"all ranks but 0":             steps(1, 63, 1),
		"all ranks but 8-15":          append(steps(0, 7, 1), steps(16, 63, 1)...),
		"8 ranks (0, 5, 9-12, ...)":   {0, 5, 9, 10, 11, 12, 20, 40},
	} {
		assert.Equal(t, want, Numbers("rank", members, 64))
	}
}

// job returns the workers of a job that has four ranks on each host.
func job(ranks, threads int) []cct.Worker {
	var all []cct.Worker
	for i := range ranks * threads {
		all = append(all, cct.Worker{Rank: i / threads, Thread: i % threads, Host: fmt.Sprint("n", i/threads/4)})
	}
	return all
}

func TestWorkers(t *testing.T) {
	for _, c := range []struct {
		want   string
		all    []cct.Worker
		chosen []int
	}{
		{"no workers", job(2, 1), nil},
		{"rank 0", job(1, 1), []int{0}},
		{"rank 5", job(8, 1), []int{5}},
		{"ranks 0 and 2", job(4, 1), []int{2, 0, 2}},
		{"ranks 4-7, all on host n1", job(16, 1), steps(4, 7, 1)},
		{"ranks 1-3", job(4, 1)[1:], steps(0, 2, 1)},
		{"thread 1", job(1, 4), []int{1}},
		{"all threads but 0", job(1, 8), steps(1, 7, 1)},
		{"rank 2 thread 1", job(4, 3), []int{7}},
		{"rank 2", job(4, 3), steps(6, 8, 1)},
		{"all ranks", job(4, 3), steps(0, 11, 1)},
		{"thread 0 of every rank", job(8, 3), steps(0, 23, 3)},
		{"threads 1 and 2 of rank 0", job(4, 3), []int{1, 2}},
		{"ranks 0-3, all on host n0", job(8, 3), steps(0, 11, 1)},
		{"rank 0 thread 1 and rank 7 thread 2", job(8, 3), []int{1, 23}},
		{"4 threads across ranks 0-2", job(4, 3), []int{0, 1, 4, 8}},
		{"3 threads across all ranks", job(2, 3), []int{0, 1, 5}},
		{"thread 0 of every 8th rank", job(8192, 2), steps(0, 16383, 16)},
	} {
		assert.Equal(t, c.want, Workers(c.all, c.chosen))
	}
}

func TestWorkersEscapesTheHost(t *testing.T) {
	all := []cct.Worker{{Rank: 0, Host: "a\x1b"}, {Rank: 1, Host: "a\x1b"}, {Rank: 2, Host: "b"}}
	assert.Equal(t, `ranks 0 and 1, all on host a\x1b`, Workers(all, []int{0, 1}))
}
