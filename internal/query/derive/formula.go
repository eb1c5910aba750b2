package derive

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/metrics"
)

// formula is a term, a number, an operator with two operands, or a statistic of one.
type formula struct {
	term     *Term
	number   float64 // of a term: how many of its integers make one unit
	operator string
	operands []*formula

	powers                    powers
	constant, linear, uniform bool
}

// powers are the exponents of the units in a value.
type powers struct {
	seconds, bytes, count float64
	mixed                 bool // unlike things were added
}

func (p powers) times(q powers, exponent float64) powers {
	return powers{p.seconds + exponent*q.seconds, p.bytes + exponent*q.bytes, p.count + exponent*q.count,
		p.mixed || q.mixed}
}

func (f *formula) unit() Unit {
	return map[powers]Unit{{seconds: 1}: Seconds, {bytes: 1}: Bytes, {count: 1}: Count}[f.powers]
}

var operators = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b },
	"-": difference,
	"*": func(a, b float64) float64 { return a * b },
	"/": func(a, b float64) float64 { return a / b },
	"^": func(a, b float64) float64 { return math.Pow(a, b) + 0*(a+b) }, // Pow alone makes 1 of some NaNs
}

// difference gives 0 where all that is left is the rounding of its operands.
func difference(a, b float64) float64 {
	if math.Abs(a-b) <= 1e-15*math.Abs(a) {
		return 0
	}
	return a - b
}

// statistics are given at least one value.
var statistics = map[string]func([]float64) float64{
	"max":    floats.Max,
	"min":    floats.Min,
	"sum":    floats.SumCompensated,
	"mean":   mean,
	"stddev": func(v []float64) float64 { return metrics.Accumulate(v).StdDev() },
	"cv":     func(v []float64) float64 { return metrics.Accumulate(v).StdDev() / mean(v) },
}

// Statistic returns the max, min, sum, mean, stddev or cv of the values that are
// not NaN, or NaN if all are.
func Statistic(name string, values []float64) float64 {
	if present := slices.DeleteFunc(slices.Clone(values), math.IsNaN); len(present) > 0 {
		return statistics[name](present)
	}
	return math.NaN()
}

func mean(v []float64) float64 { return floats.SumCompensated(v) / float64(len(v)) }

func constant(number float64) *formula {
	return &formula{number: number, constant: true, uniform: true}
}

// combine applies an operator, and works out what is known of the result.
func combine(operator string, a, b *formula) *formula {
	if a.constant && b.constant {
		return constant(operators[operator](a.number, b.number))
	}
	f := &formula{operator: operator, operands: []*formula{a, b}, uniform: a.uniform && b.uniform}
	switch operator {
	case "*":
		f.powers, f.linear = a.powers.times(b.powers, 1), a.linear && b.constant || a.constant && b.linear
	case "/":
		f.powers, f.linear = a.powers.times(b.powers, -1), a.linear && b.constant
	case "^":
		f.powers = powers{mixed: !b.constant}.times(a.powers, b.number)
	default: // a number takes the unit of what it is added to
		f.powers, f.linear = a.powers, a.linear && b.linear
		if a.constant {
			f.powers = b.powers
		} else if !b.constant && a.powers != b.powers {
			f.powers.mixed = true
		}
	}
	return f
}

func statistic(name string, of *formula) *formula {
	f := &formula{operator: name, operands: []*formula{of}, uniform: true}
	if name != "cv" {
		f.powers = of.powers
	}
	return f
}

// evaluation computes formulas for all workers at once.
type evaluation struct {
	terms   []*Term
	columns [][]float64
	known   map[*formula][]float64 // definitions share their parts
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (e *evaluation) of(f *formula) []float64 {
	if values, ok := e.known[f]; ok {
		return values
	}
	values := make([]float64, len(e.columns[0]))
	switch len(f.operands) {
	case 2:
		a, b, apply := e.of(f.operands[0]), e.of(f.operands[1]), operators[f.operator]
		for w := range values {
			values[w] = apply(a[w], b[w])
		}
	case 1:
		floats.AddConst(Statistic(f.operator, e.of(f.operands[0])), values)
	default:
		if f.constant {
			floats.AddConst(f.number, values)
			break
		}
		for w, sum := range e.columns[slices.Index(e.terms, f.term)] {
			values[w] = sum / f.number
		}
		return values
	}
	for w, v := range values {
		values[w] = v + 0
		if !finite(v) { // adding 0 turns -0 into 0
			values[w] = math.NaN()
		}
	}
	if e.known == nil {
		e.known = map[*formula][]float64{}
	}
	e.known[f] = values
	return values
}
