package truth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/cubature"
)

const (
	// maxCustomCubature and maxCustomSampled are the dimensions that each method serves.
	maxCustomCubature, maxCustomSampled = 4, 100
	// trustedWidths is the distance from a mode within which a NaN is the model's own fault.
	// Beyond it, a formula may fail by overflow where the density is nothing anyway.
	trustedWidths = 30
)

// customJudge knows the density only by its values.
type customJudge struct{ *model.Custom }

// cost is a guess at the arithmetic in one value; another process takes far longer.
func (c customJudge) cost() int {
	if c.Batch != nil {
		return 50_000
	}
	return 5000 + 20*c.Dimension
}

func (c customJudge) expected(ctx context.Context, q *part, options Options) (dist.Estimate, error) {
	density := batched(c.Density())
	if infinite, err := outgrows(density, q); infinite || err != nil {
		return dist.Rounded(math.Inf(-1), 0), err
	}
	if c.Dimension <= maxCustomCubature {
		if infinite, err := overhangs(density, q); infinite || err != nil {
			return dist.Rounded(math.Inf(-1), 0), err
		}
	}
	if c.Dimension == 1 {
		// Adaptive quadrature goes out to where q underflows; the model is not asked that far.
		lo, hi := q.blocks[0].law.Quantile(1e-16), q.blocks[0].law.Quantile(1-1e-16)
		inner := density
		density = func(points vec.Matrix, values []float64) error {
			err := inner(points, values)
			if u := points.At(0, 0); (u < lo || u > hi) && !special.Finite(values[0]) {
				values[0] = 0
			}
			return err
		}
	}
	return q.expectLogDensity(ctx, options, c.cost(), func(points vec.Matrix, values []float64) error {
		if err := density(points, values); err != nil {
			return err
		}
		return checkValues(points, values)
	})
}

// outgrows reports whether −log p* grows, along a variable on which q has a polynomial tail, as a
// power for which q has no moment.
func outgrows(density logJoint, q *part) (bool, error) {
	const near, far, slack = 1e5, 1e8, 1e-3
	points, values := vec.NewMatrix(3, len(q.mean)), make([]float64, 3)
	for j, b := range q.owner {
		if b.normal() {
			continue
		}
		left, right := dist.Tails(b.law)
		power := min(left.Power, right.Power)
		if math.IsInf(power, 1) {
			continue
		}
		spread := b.law.Quantile(0.75) - b.law.Quantile(0.25)
		for _, side := range [2]float64{-spread, spread} {
			for k, radius := range [3]float64{0, near, far} {
				copy(points.Row(k), q.mean)
				points.Row(k)[j] += side * radius
			}
			if err := density(points, values); err != nil {
				return false, err
			}
			inner, outer := values[0]-values[1], values[0]-values[2]
			if math.IsInf(outer, 1) || inner > 0 && outer/inner >= math.Pow(far/near, power-slack) {
				return true, nil
			}
		}
	}
	return false, nil
}

func (c customJudge) posterior(ctx context.Context, options Options) (*Posterior, error) {
	p, err := c.numerically(ctx, options)
	if c.LogZ == nil || err != nil && !errors.Is(err, ErrOutOfReach) {
		return p, err
	}
	if err != nil {
		p = &Posterior{}
		for _, v := range c.Variables() {
			p.Variables = append(p.Variables, existing(Marginal{Variable: v}, 0))
		}
	}
	// The moments stand only if the integral that came with them bears the user out.
	if gap := math.Abs(p.LogZ.Value - *c.LogZ); err == nil && gap > 1e-4+6*p.LogZ.Error {
		for i, m := range p.Variables {
			p.Variables[i] = existing(Marginal{Variable: m.Variable}, 0)
		}
		method := fmt.Sprintf("given by the model, though integration finds %.6g", p.LogZ.Value)
		return &Posterior{LogZ: dist.Estimate{Value: *c.LogZ, Kind: dist.Rounding, Method: method}, Summary: p.Summary}, nil
	}
	method := "given by the model"
	if p.LogZ.Kind == dist.StandardError {
		method += "; moments estimated by importance sampling"
	}
	p.LogZ = dist.Estimate{Value: *c.LogZ, Kind: dist.Rounding, Method: method}
	return p, nil
}

func (c customJudge) numerically(ctx context.Context, options Options) (*Posterior, error) {
	if c.Dimension > maxCustomSampled {
		return nil, outOfReach("%d dimensions are too many: cubature serves %d, and importance sampling %d; give the model's log Z if it is known",
			c.Dimension, maxCustomCubature, maxCustomSampled)
	}
	density := batched(c.Density())
	starts := c.starts()
	modes, err := c.search(ctx, density, starts)
	if err != nil {
		return nil, err
	}
	// Bounds on single variables are mapped away, which leaves a smooth density.
	box, err := findBox(density, modes)
	if err != nil {
		return nil, err
	}
	free := box.density(density)
	if box.bounded() {
		if modes, err = c.search(ctx, free, box.starts(modes, starts)); err != nil {
			return nil, err
		}
	}
	target := cubature.Target{LogDensity: strict(free, box, modes), Modes: modes, Tolerance: cubatureTolerance, Budget: 1e11 / c.cost()}
	for j, side := range box {
		target.Statistics = append(target.Statistics, cubature.Statistic{Axis: j, Map: side.mapping(), Order: 2})
	}
	if err := cubature.Tails(ctx, target); err != nil {
		return nil, err
	}
	result, err := integrate(ctx, target, maxCustomCubature, 1<<16, options.Seed)
	if err != nil {
		return nil, err
	}
	for j, law := range result.Marginals {
		result.Marginals[j] = box[j].law(law)
	}
	return numericPosterior(result, target.Statistics, c.Variables()), nil
}

// starts are the origin and a fixed scatter over scales from 0.01 to 1e4, some of it positive.
func (c customJudge) starts() vec.Matrix {
	source := rng.New(0, rng.Score) // Cubature must not depend on the seed.
	starts := vec.NewMatrix(600, c.Dimension)
	for i := 1; i < starts.Rows; i++ {
		scale := math.Pow(10, 6*source.Float64()-2)
		if i%2 == 0 {
			scale = math.Pow(10, 1.5*source.Float64())
		}
		for j := range c.Dimension {
			x := scale * source.NormFloat64()
			if i%5 == 0 {
				x = math.Abs(x)
			}
			starts.Set(i, j, x)
		}
	}
	return starts
}

func (c customJudge) search(ctx context.Context, density logJoint, starts vec.Matrix) ([]cubature.Mode, error) {
	climbs := max(2, min(24, 400/(c.Dimension*c.Dimension)))
	modes, err := cubature.Search(ctx, density, nil, starts, linalg.Identity(c.Dimension), climbs)
	if err != nil || len(modes) > 0 {
		return modes, err
	}
	values := make([]float64, starts.Rows)
	if err := density(starts, values); err != nil {
		return nil, err
	}
	if err := checkValues(starts, values); err != nil {
		return nil, err
	}
	return nil, outOfReach("found no point at which the log density is finite; move its support nearer the origin")
}

// strict refuses a value that is not a number, unless it is far from every mode.
func strict(density logJoint, b box, modes []cubature.Mode) logJoint {
	return func(points vec.Matrix, values []float64) error {
		if err := density(points, values); err != nil {
			return err
		}
		for i, v := range values {
			if v < math.Inf(1) {
				continue
			}
			u := points.Row(i)
			if slices.ContainsFunc(modes, func(m cubature.Mode) bool { return m.Distance(u) < trustedWidths }) {
				x := make([]float64, len(u))
				b.constrain(x, u)
				return badValue(x, v)
			}
			values[i] = math.Inf(-1)
		}
		return nil
	}
}
