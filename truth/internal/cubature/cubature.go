// Package cubature integrates an unnormalised density on real space, with the moments of its
// coordinates: by deterministic rules in a few dimensions, and by importance sampling beyond.
//
// The error of a rule is its distance from the next coarser rule, taken over the log of the
// integral and over every mean and standard deviation, in units of that standard deviation.
package cubature

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/progress"
	"github.com/vibench/vibench/internal/vec"
)

const (
	// MaxDimension is the most that Integrate takes.
	MaxDimension = 6
	// Horizon is the distance, in widths, beyond which rounding hides a crease from nested rules.
	Horizon = 1e11
	// maxNested is the largest dimension that nested rules can afford.
	maxNested = 3
	// faintest is the least weight that is summed. Products of smaller ones may be subnormal, and slow.
	faintest = 1e-200
)

// LogDensity fills values with log p* at the points, one a row.
type LogDensity func(points vec.Matrix, values []float64) error

// Statistic is a function of one coordinate whose mean and standard deviation are wanted.
type Statistic struct {
	Axis int
	// Map is monotone. Nil is the identity.
	Map func(float64) float64
	// Order counts the moments that exist: 0, 1 or 2.
	Order int
}

// Crease is a ridge of the density, where |Normal·u + Offset| is below about 1.
type Crease struct {
	Normal []float64
	Offset float64
}

// Target is a density to integrate.
type Target struct {
	LogDensity LogDensity
	// Modes are its local maxima, as Search returns them. There is at least one.
	Modes      []Mode
	Statistics []Statistic
	// Creases, if known, keep narrow ridges from being missed far from the modes.
	Creases []Crease
	// Ridged says that the Creases are all the narrow features that the density has.
	Ridged bool
	// Walls, if it has rows, says that the density falls as exp(−wall·u), or faster, behind planes
	// through the origin, and has no other edge. Scales then has the width of the density, less
	// its walls, along each axis, and the Statistics must be the coordinates in order.
	Walls  vec.Matrix
	Scales []float64
	// Remote is the share of the integral or of a moment that lies past the Horizon, if it is known.
	Remote float64
	// Features are frames that lie along the creases and have their widths. A lattice is tried on
	// each if those on the modes are slow.
	Features []Frame
	// Tolerance is the error at which Integrate stops refining.
	Tolerance float64
	// Budget bounds the evaluations of each method that is tried. Cones and vertices get twice as many.
	Budget int
}

// heavy reports whether a variance is infinite.
func (t Target) heavy() bool {
	return slices.ContainsFunc(t.Statistics, func(s Statistic) bool { return s.Order < 2 })
}

// Result is an integral. Its Error is +Inf if the budget did not allow two rules.
type Result struct {
	LogZ dist.Estimate
	// Mean and SD follow Target.Statistics, and are NaN where the moment does not exist.
	Mean, SD []float64
	// Marginals has the density of each coordinate, or is nil.
	Marginals []dist.Scalar
}

var errBudget = errors.New("cubature: out of budget")

// Integrate refines a trapezoid rule, whose error falls exponentially on a smooth density. If
// that is slow, as it is along sharp edges and ridges, it tries cones, the vertices of the ridges,
// and nested adaptive rules.
func Integrate(ctx context.Context, target Target) (Result, error) {
	g := newIntegrand(ctx, target, "cubature")
	defer g.task.Done()
	noise, err := g.noise()
	if err != nil {
		return Result{}, err
	}
	goal := max(target.Tolerance/2, noise)
	budget := target.Budget
	if g.dimension <= maxNested {
		// The other methods need about this many points, so more are not worth spending.
		budget = min(budget, [...]int{2e4, 1e5, 1e7}[g.dimension-1])
	}
	grid, err := bestLattice(g, budget/16, goal)
	if err != nil {
		return Result{}, err
	}
	result := grid.result
	if parts := len(grid.frames); parts > 1 && g.dimension == 1 {
		// A wide mode's lattice can step over its share of a narrow one's shoulders. Bisection cannot.
		g.left = target.Budget
		if result, err = refineNested(g, grid.outline, grid.logUnit, goal); err != nil {
			return Result{}, err
		}
	} else if parts > 1 {
		budget = min(target.Budget, 4*parts*budget)
	}
	// Lattices on several modes can agree with each other and yet miss the same part of a ridge,
	// so a method that follows ridges has to bear them out.
	doubted := len(grid.frames) > 1 && (g.dimension == 2 || g.hasVertices() && grid.scattered())
	for _, method := range []func() (Result, error){
		func() (Result, error) {
			if g.Walls.Rows == 0 || g.dimension > maxFan || grid.promising(goal) {
				return result, nil
			}
			return refineFan(g, grid.logUnit, goal)
		},
		func() (Result, error) {
			if 300*result.LogZ.Error < grid.result.LogZ.Error { // The lattice would not catch up.
				return result, nil
			}
			g.left = budget
			err := grid.refine(goal)
			return grid.result, err
		},
		func() (Result, error) {
			if !g.hasVertices() {
				return result, nil
			}
			return refineVertices(g, grid.logUnit, goal)
		},
		func() (Result, error) {
			if g.dimension > maxNested {
				return result, nil
			}
			return refineNested(g, grid.outline, grid.logUnit, goal)
		},
	} {
		if g.left = target.Budget; result.LogZ.Error <= 2*goal && !doubted {
			break
		}
		other, err := method()
		if err != nil {
			return Result{}, err
		}
		if doubted && other.LogZ.Method != grid.result.LogZ.Method {
			// A small gap is then the lattices' error.
			if doubted = false; other.LogZ.Error <= 2*goal && g.distance(result, other) < sketchError {
				result = other
			}
		}
		result = g.better(result, other)
	}
	result.LogZ.Kind = dist.Quadrature
	result.LogZ.Error += noise + dist.Rounded(result.LogZ.Value, 1e3).Error
	g.left = target.Budget
	result.Marginals, err = grid.marginals()
	return result, err
}

// Sketch spends a fraction of a second on the marginals and a rough integral.
func Sketch(ctx context.Context, target Target) (Result, error) {
	g := newIntegrand(ctx, target, "marginals")
	defer g.task.Done()
	grid, err := bestLattice(g, sketchBudget/8, sketchError)
	if err != nil {
		return Result{}, err
	}
	g.left = math.MaxInt
	marginals, err := grid.marginals()
	grid.result.Marginals = marginals
	return grid.result, err
}

// better keeps the result with the smaller error. If the two disagree by more than they admit,
// one has missed something.
func (g *integrand) better(a, b Result) Result {
	gap := g.distance(a, b)
	disputed := gap > 3*(a.LogZ.Error+b.LogZ.Error) && max(a.LogZ.Error, b.LogZ.Error) < 1e-3
	if b.LogZ.Error < a.LogZ.Error {
		a = b
	}
	if disputed {
		a.LogZ.Error = gap
	}
	return a
}

// bestLattice gives each kind of lattice a trial, and returns the one that does best.
func bestLattice(g *integrand, trial int, goal float64) (*lattice, error) {
	g.left = 16 * trial
	best, err := modeLattice(g)
	if err != nil {
		return nil, err
	}
	candidates, outline := []*lattice{best}, best.frames[0]
	for _, f := range g.Features {
		if !best.scattered() {
			candidates = append(candidates, newLattice(g, []Mode{{Frame: f}}, featureStretch))
		}
	}
	for _, l := range candidates {
		g.left, l.outline = trial, outline
		if err := l.refine(goal); err != nil || l.done {
			return l, err
		}
		if l.result.LogZ.Error < best.result.LogZ.Error {
			best = l
		}
	}
	return best, nil
}

// integrand is a target with its running budget, and the units that sums are kept in.
type integrand struct {
	Target
	ctx       context.Context
	task      progress.Task
	dimension int
	left      int
	// origin and unit standardise each statistic, so that its variance does not cancel.
	origin, unit []float64
}

func newIntegrand(ctx context.Context, target Target, label string) *integrand {
	top := target.Modes[0]
	g := &integrand{Target: target, ctx: ctx, task: progress.Start(ctx, label, -1), dimension: len(top.Center), left: math.MaxInt}
	for _, s := range target.Statistics {
		origin, unit := top.Center[s.Axis], top.Width(s.Axis)
		if s.Map != nil {
			origin, unit = s.Map(origin), math.Abs(s.Map(origin+min(unit, 1))-s.Map(origin))
		}
		g.origin, g.unit = append(g.origin, origin), append(g.unit, unit)
	}
	return g
}

func (g *integrand) evaluate(points vec.Matrix, values []float64) error {
	if g.left -= points.Rows; g.left < 0 {
		return errBudget
	}
	if err := g.ctx.Err(); err != nil {
		return err
	}
	g.task.Add(int64(points.Rows))
	return g.LogDensity(points, values)
}

// noise measures the rounding error of log p*, by fourth differences too short to see its shape.
// It looks on both sides of the mode, since one may hold a cliff.
func (g *integrand) noise() (float64, error) {
	const count, spacing = 12, 3e-4
	top, least := g.Modes[0], math.Inf(1)
	points, values, z := vec.NewMatrix(count, g.dimension), make([]float64, count), make([]float64, g.dimension)
	for _, side := range [2]float64{-0.6, 0.6} {
		for i := range count {
			vec.Fill(z, side+spacing*float64(i))
			top.place(points.Row(i), z)
		}
		if err := g.evaluate(points, values); err != nil {
			return 0, err
		}
		if !(slices.Min(values) > top.Height-10) {
			continue
		}
		for n := count - 1; n >= count-4; n-- {
			for i := range n {
				values[i] = values[i+1] - values[i]
			}
		}
		// Each difference adds up 70 times the variance of one value.
		differences := values[:count-4]
		least = min(least, math.Sqrt(vec.Dot(differences, differences)/(70*(count-4))))
	}
	if math.IsInf(least, 1) {
		return 0, nil
	}
	return least, nil
}

// powers returns statistic s at coordinate u in standard units, and its square. A power whose
// expectation does not exist is 0. size is a smooth bound on both.
func (g *integrand) powers(s int, u float64) (first, second, size float64) {
	statistic := &g.Statistics[s]
	if statistic.Order == 0 {
		return 0, 0, 0
	}
	if statistic.Map != nil {
		u = statistic.Map(u)
	}
	x := (u - g.origin[s]) / g.unit[s]
	if math.Abs(x) > farthest { // A mapped coordinate overflows long after it has ceased to matter.
		x = math.Copysign(farthest, x)
	}
	if statistic.Order == 1 {
		return x, 0, math.Hypot(1, x)
	}
	return x, x * x, x * x
}

// result turns the expected powers, two a statistic, into means and standard deviations.
func (g *integrand) result(logZ float64, powers []float64) Result {
	r := Result{LogZ: dist.Estimate{Value: logZ, Error: math.Inf(1)}}
	for s, statistic := range g.Statistics {
		first, second := powers[2*s], powers[2*s+1]
		mean, sd := math.NaN(), math.NaN()
		if statistic.Order >= 1 {
			mean = g.origin[s] + g.unit[s]*first
		}
		if statistic.Order >= 2 {
			sd = g.unit[s] * math.Sqrt(second-first*first)
		}
		r.Mean, r.SD = append(r.Mean, mean), append(r.SD, sd)
	}
	return r
}

// restandardize takes the units from a result, since a mode's width may be far from the spread.
func (g *integrand) restandardize(r Result) {
	for s, sd := range r.SD {
		if sd > 0 && sd < math.Inf(1) {
			g.origin[s], g.unit[s] = r.Mean[s], sd
		}
	}
}

// distance is the largest disagreement between two results, or +Inf if either has failed.
func (g *integrand) distance(a, b Result) float64 {
	worst := math.Abs(a.LogZ.Value - b.LogZ.Value)
	for s, statistic := range g.Statistics {
		shift := math.Abs(a.Mean[s] - b.Mean[s])
		switch statistic.Order {
		case 1:
			worst = max(worst, shift/(g.unit[s]+math.Abs(a.Mean[s]-g.origin[s])))
		case 2:
			worst = max(worst, shift/a.SD[s], math.Abs(a.SD[s]-b.SD[s])/a.SD[s])
		}
	}
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}
