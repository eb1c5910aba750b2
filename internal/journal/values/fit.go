package values

// Whether a time follows a value. Failing to refute proportion is no evidence for it, so
// a fit must also beat a constant by far, and be precise enough to have shown a fixed cost.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Point is a time, with its sampling variance, and the value that may explain it.
type Point struct{ Value, Seconds, Variance float64 }

// Relation says how a time follows a value.
type Relation int

// The relations, from the weakest.
const (
	Unrelated    Relation = iota
	Growing               // along a line that may miss the origin
	Proportional          // along one through it
)

// Fit is the outcome of a test.
type Fit struct {
	Relation Relation
	// Cost is the slope in seconds for each unit, and Error the half-width of its 95% interval.
	Cost, Error float64
	// Misfit is the mean squared residual, in units of the noise.
	Misfit float64
}

const (
	// Equal work differs by about these shares between cores, and from step to step.
	coreSpread, stepSpread = 0.02, 0.05
	decisive               = 25   // a gain in chi-squared: five standard deviations
	fixedShare             = 0.3  // of the mean time: a fixed cost so large must be ruled out
	slightShare            = 0.05 // and one so small does no harm
)

// line holds the weighted least squares of three models: a constant, proportion, and any line.
type line struct {
	points                       []Point
	weights                      []float64
	mean                         float64
	cost, costVariance           float64
	slope, slopeVariance         float64
	intercept, interceptVariance float64
	flat, through, free          float64 // chi-squared
	worst                        float64 // of the squared residuals of proportion
}

func newLine(points []Point, spread float64) *line {
	l := &line{points: points, weights: make([]float64, len(points))}
	var plain, w, x, y, xx, xy float64
	for _, p := range points {
		plain += p.Seconds / float64(len(points))
	}
	for i, p := range points {
		k := 1 / (p.Variance + spread*spread*(p.Seconds*p.Seconds+plain*plain/16))
		l.weights[i], w, x, y = k, w+k, x+k*p.Value, y+k*p.Seconds
		xx, xy = xx+k*p.Value*p.Value, xy+k*p.Value*p.Seconds
	}
	x, y = x/w, y/w
	var dxx, dxy float64
	for i, p := range points {
		dxx, dxy = dxx+l.weights[i]*(p.Value-x)*(p.Value-x), dxy+l.weights[i]*(p.Value-x)*(p.Seconds-y)
	}
	l.mean, l.cost, l.costVariance, l.slope, l.slopeVariance = plain, xy/xx, 1/xx, dxy/dxx, 1/dxx
	l.intercept, l.interceptVariance = y-l.slope*x, 1/w+x*x/dxx
	for i, p := range points {
		miss := l.weights[i] * square(p.Seconds-l.cost*p.Value)
		l.through, l.worst = l.through+miss, max(l.worst, miss)
		l.flat += l.weights[i] * square(p.Seconds-y)
		l.free += l.weights[i] * square(p.Seconds-l.intercept-l.slope*p.Value)
	}
	return l
}

func square(x float64) float64 { return x * x }

// levels counts the positive values that differ by more than rounding.
func levels(points []Point) int {
	var all []float64
	for _, p := range points {
		if p.Value > 0 {
			all = append(all, p.Value)
		}
	}
	slices.Sort(all)
	return len(slices.CompactFunc(all, func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*x }))
}

// passesOrigin reports whether a fixed cost is absent, and would have been seen.
func (l *line) passesOrigin() bool {
	const sigmas = 2.6
	doubt := math.Sqrt(l.interceptVariance * max(1, l.free/max(float64(len(l.points)-2), 1)))
	// A flag that is set on one worker fits any serial code, so two amounts are needed.
	return l.cost > 0 && levels(l.points) >= 2 && !slices.ContainsFunc(l.points, func(p Point) bool {
		return p.Value < 0
	}) &&
		math.Abs(l.intercept) <= max(sigmas*doubt, slightShare*l.mean) && 2*doubt <= fixedShare*l.mean
}

// withinNoise reports whether proportion leaves no more than noise, on the whole and at any one point.
func (l *line) withinNoise() bool {
	n := float64(len(l.points))
	// The many points of a large job would refute any model; there it is enough to miss by little.
	return l.through <= max(distuv.ChiSquared{K: n - 1}.Quantile(0.99), 2*(n-1)) &&
		math.Sqrt(l.worst) <= 3+math.Sqrt(2*math.Log(n))
}

func (l *line) fit(r Relation) Fit {
	n := float64(len(l.points))
	if r == Proportional {
		return Fit{r, l.cost, 1.96 * math.Sqrt(l.costVariance*max(1, l.through/(n-1))), l.through / (n - 1)}
	}
	return Fit{r, l.slope, 1.96 * math.Sqrt(l.slopeVariance*max(1, l.free/(n-2))), l.free / (n - 2)}
}

// FitTotals tests one point for each worker or rank.
func FitTotals(points []Point) Fit {
	const leastLevels, explained, chance = 4, 0.8, 0.0005
	if len(points) < 2 {
		return Fit{}
	}
	l, n := newLine(points, coreSpread), float64(len(points))
	if l.flat-l.through >= decisive && l.passesOrigin() && l.withinNoise() {
		return l.fit(Proportional)
	}
	// A line passes through any two points, so growth goes by the scatter about it.
	if l.slope > 0 && levels(points) >= leastLevels && l.flat-l.free >= max(decisive, explained*l.flat) &&
		math.Sqrt((l.flat-l.free)/l.free*(n-2)) >= (distuv.StudentsT{Sigma: 1, Nu: n - 2}).Quantile(1-chance) {
		return l.fit(Growing)
	}
	return Fit{}
}

// FitSteps tests a row of equally many points for each worker or rank, one for each stretch of
// steps. Only changes along the rows count, since the totals have the rest. If the value
// changes and the time does not follow, it is refuted.
func FitSteps(rows [][]Point) (fit Fit, refuted bool) {
	const leastSteps, explained = 4, 0.9
	if len(rows) < 2 || len(rows[0]) < leastSteps {
		return Fit{}, false
	}
	l := newLine(slices.Concat(rows...), stepSpread)
	var steady float64 // chi-squared, if each row were constant
	seconds := make([]float64, len(rows[0]))
	for r, row := range rows {
		weights := l.weights[r*len(row):][:len(row)]
		for i, p := range row {
			seconds[i] = p.Seconds
		}
		for mean, i := stat.Mean(seconds, weights), 0; i < len(row); i++ {
			steady += weights[i] * square(seconds[i]-mean)
		}
	}
	noise := min(float64(len(l.points)), l.free)
	follows := func(misfit float64) bool {
		return steady-misfit >= max(decisive, steady/2) && misfit-noise <= (1-explained)*(l.flat-noise)
	}
	switch {
	case follows(l.through) && l.passesOrigin():
		return l.fit(Proportional), false
	case follows(l.free) && l.slope > 0:
		return l.fit(Growing), false
	}
	return Fit{}, l.free > 2*steady+decisive
}
