package truth

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/cubature"
)

const (
	// cubatureWork is the arithmetic that cubature may take, a few seconds' worth, and pointWork
	// what a point costs beside its density.
	cubatureWork, pointWork = 16e9, 150
	// importanceWork is the same for importance sampling.
	importanceWork = 3e9
	// maxWalls is the most observations whose planes are used to cut space into cones.
	maxWalls = 5000
)

// target describes the posterior to cubature, and gives the cost of one value.
func (g *glmJudge) target(ctx context.Context, indices []float64) (cubature.Target, int, error) {
	density, cost := g.density(g.Prior)
	target := cubature.Target{LogDensity: density, Tolerance: cubatureTolerance * math.Pow(30, float64(max(0, g.d-4)))}
	if len(indices) == 1 { // Two rules agree by luck more easily here, and finer ones cost nothing.
		target.Tolerance /= 50
	}
	for j, index := range indices {
		order := orderOfTail(index)
		target.Statistics = append(target.Statistics, cubature.Statistic{Axis: j, Order: order})
		target.Remote = max(target.Remote, math.Pow(cubature.Horizon, float64(order)-index))
	}
	if g.Likelihood.Type == model.Normal {
		target.Statistics[g.d].Map = math.Exp
		target.Statistics = append(target.Statistics, cubature.Statistic{Axis: g.d, Order: 2})
	}
	var err error
	if target.Modes, err = g.modes(ctx, density, cost); err != nil {
		return target, 0, err
	}
	if g.Prior.Type == model.StudentT && len(target.Modes) > 0 {
		target.Features = []cubature.Frame{g.priorFrame(target.Modes[0].Frame)}
	}
	if g.Prior.Type == model.StudentT || g.Likelihood.Type == model.StudentT {
		target.Creases = priorForms(g.Prior, g.d).creases()
	}
	if g.Likelihood.Type == model.StudentT {
		ridges := g.forms().creases()
		target.Creases, target.Ridged = append(target.Creases, ridges...), ridges != nil
	}
	if (g.binary() || g.Likelihood.Type == model.Poisson) && g.n <= maxWalls {
		target.Walls = g.forms().walls()
		for j := range g.d {
			target.Scales = append(target.Scales, cmp.Or(g.Prior.SD.At(j)+g.Prior.Scale.At(j)*min(1, math.Sqrt(g.Prior.DF)), math.Inf(1)))
		}
	}
	return target, cost, nil
}

// numerically finds the modes, and integrates around them.
func (g *glmJudge) numerically(ctx context.Context, indices []float64, options Options) (*Posterior, error) {
	target, cost, err := g.target(ctx, indices)
	if err != nil {
		return nil, err
	}
	// With very many observations, cubature in a few dimensions gets what a normal shape needs.
	needs := [cubature.MaxDimension]int{1e3, 1e4, 1e5, 5e5, 2e6, 1e7}
	target.Budget = int(cubatureWork / float64(cost+pointWork))
	maxCubature := 0
	for maxCubature < len(needs) && (needs[maxCubature] <= target.Budget || maxCubature < 4 && needs[maxCubature] <= 12*target.Budget) {
		maxCubature++
	}
	if d := len(indices); d <= maxCubature {
		target.Budget = max(target.Budget, needs[d-1])
	}
	draws := min(1<<17, max(1<<11, int(importanceWork/float64(cost+pointWork*g.d))))
	result, err := integrate(ctx, target, maxCubature, draws, options.Seed)
	if err != nil {
		return nil, err
	}
	return numericPosterior(result, target.Statistics, g.Variables()), nil
}

// priorFrame lies along the axes, where a Student-t prior has its creases and its tails. A
// coefficient that the data hold far from 0 keeps the mode's centre.
func (g *glmJudge) priorFrame(mode cubature.Frame) cubature.Frame {
	f := cubature.Frame{Center: slices.Clone(mode.Center), Factor: linalg.Identity(len(mode.Center))}
	for j, center := range mode.Center {
		width := mode.Width(j)
		if j < g.d && math.Abs(center) < 8*width {
			f.Center[j], width = 0, min(2*width, g.Prior.Scale.At(j)*math.Sqrt(g.Prior.DF))
		}
		f.Factor.Set(j, j, width)
	}
	return f
}

// density is log p* under a prior on β, and the cost of one value.
func (g *glmJudge) density(prior model.Prior) (density logJoint, cost int) {
	priorTerms := priorForms(prior, g.d)
	addPrior := priorTerms.adder()
	if g.Likelihood.Type != model.Normal {
		addLikelihood := g.forms().adder()
		return func(points vec.Matrix, values []float64) error {
			clear(values)
			addLikelihood(points, values)
			addPrior(points, values)
			return nil
		}, priorTerms.cost() + g.forms().cost()
	}
	s := g.squares()
	residuals := &forms{link: link{kind: model.Normal}, a: s.r.Matrix, constant: -s.rest}
	for i, c := range s.c {
		residuals.offset = append(residuals.offset, residual(-c, s.r.Row(i), s.anchor))
	}
	addResiduals, sigmas := residuals.adder(), sigmaTerms{prior: *g.Likelihood.Sigma, n: float64(g.n)}
	return func(points vec.Matrix, values []float64) error {
		clear(values)
		addResiduals(points, values)
		sigmas.combine(points, values)
		addPrior(points, values)
		return nil
	}, priorTerms.cost() + residuals.cost() + 20
}

// sigmaTerms is the part of a normal likelihood's log p* that holds u = log σ, the last coordinate.
type sigmaTerms struct {
	prior   model.ScalePrior
	n       float64
	scratch []float64
}

// combine turns minus the squared residuals at each point into the whole of that part.
func (s *sigmaTerms) combine(points vec.Matrix, values []float64) {
	count := points.Rows
	s.scratch = slices.Grow(s.scratch[:0], 2*count)[:2*count]
	u, t := s.scratch[:count], s.scratch[count:]
	for i := range u {
		u[i] = points.At(i, points.Cols-1)
		t[i] = max(-700, min(700, -2*u[i]))
	}
	vec.Exp(t, t)
	vec.Mul(values, values, t)
	vec.Scale(values, 0.5, values)
	vec.Axpy(values, 1-s.n, u)
	vec.Shift(values, s.prior.LogProb(0)-s.n*special.Log2Pi/2, values)
	if s.prior.Type == model.Flat {
		return
	}
	vec.Shift(t, -math.Log(s.prior.Scale), u)
	vec.Scale(t, 2, t) // log (σ/scale)²
	if s.prior.Type == model.HalfCauchy {
		vec.Softplus(t, t)
		vec.Sub(values, values, t)
	} else {
		vec.Exp(t, t)
		vec.Axpy(values, -0.5, t)
	}
}

// derivatives are those of density. A normal likelihood is cheap enough for differences.
func (g *glmJudge) derivatives(prior model.Prior) cubature.Derivatives {
	if g.Likelihood.Type == model.Normal {
		return nil
	}
	responses, rows := g.Likelihood.Bind(g.Y), min(g.n, expectRows)
	x, white := vec.NewMatrix(rows, g.d), vec.NewMatrix(rows, g.d)
	eta, value, d1, d2 := make([]float64, rows), make([]float64, rows), make([]float64, max(rows, g.d)), make([]float64, max(rows, g.d))
	share := make([]float64, g.d)
	return func(at cubature.Frame, gradient []float64, curvature vec.Matrix) error {
		clear(gradient)
		clear(curvature.Data)
		add := func(a vec.Matrix) {
			vec.GemvT(share, a, d1[:a.Rows])
			vec.Add(gradient, gradient, share)
			vec.Scale(d2, -1, d2)
			vec.AddGram(curvature, a, d2[:a.Rows])
		}
		for lo := 0; lo < g.n; lo += rows {
			n := min(rows, g.n-lo)
			for i := range n {
				copy(x.Row(i), g.X[lo+i])
			}
			vec.Gemv(eta[:n], x.Slice(0, n, 0, g.d), at.Center)
			responses.LogProbs(lo, eta[:n], value, d1, d2)
			vec.Gemm(white.Slice(0, n, 0, g.d), 1, x.Slice(0, n, 0, g.d), at.Factor, 0)
			add(white.Slice(0, n, 0, g.d))
		}
		for j, beta := range at.Center {
			_, d1[j], d2[j] = prior.LogProb(j, beta)
		}
		add(at.Factor)
		return nil
	}
}

// workingRow is observation i as a row of weighted least squares that resembles its likelihood.
func (g *glmJudge) workingRow(i int, x []float64) (y float64) {
	y, root := g.Y[i], 0.5
	switch g.Likelihood.Type {
	case model.Poisson:
		y, root = math.Log(y+0.5), math.Sqrt(y+0.5)
	case model.StudentT:
		root = 1 / g.Likelihood.Scale
	case model.Normal:
		root = 1 / g.noise(g.squares().rest)
	default:
		y = 4*y - 2
	}
	vec.Scale(x, root, g.X[i])
	return root * y
}

// noise is a guess at σ from a sum of squared residuals.
func (g *glmJudge) noise(squares float64) float64 {
	return cmp.Or(math.Sqrt(squares/float64(g.n)), linalg.Norm(g.Y)/100, 1)
}

// ridgeFit is the least-squares fit of n rows and of the prior. The coefficients that are not
// held feel the prior only faintly.
func (g *glmJudge) ridgeFit(n int, rows rowSource, held func(j int) bool) *squares {
	return newSquares(func(i int, x []float64) float64 {
		if i < n {
			return rows(i, x)
		}
		clear(x)
		j := i - n
		if width := g.Prior.SD.At(j) + g.Prior.Scale.At(j); width > 0 {
			if x[j] = 1 / width; !held(j) {
				x[j] *= 1e-6
			}
		}
		return x[j] * g.Prior.Mean.At(j)
	}, n+g.d, g.d, 0)
}

// modes climbs once on a concave density. A Student-t term can be met or ignored, so with those
// it starts from fits to many subsets of the observations and of the prior.
func (g *glmJudge) modes(ctx context.Context, density logJoint, cost int) ([]cubature.Mode, error) {
	everything := func(int) bool { return true }
	fit := g.ridgeFit(g.n, g.workingRow, everything)
	factor := linalg.QR(linalg.InverseLower(fit.r.Transposed())).Transposed()
	starts, climbs := [][]float64{fit.fit(0), make([]float64, g.d)}, 1
	source := rng.New(0, rng.Score) // Cubature must not depend on the seed.
	count := max(8, min(600, 2e8/(cost+g.d*g.d*g.d)))
	if g.Prior.Type == model.StudentT {
		partial, err := g.partialPriorFits(ctx, source, count, factor)
		if err != nil {
			return nil, err
		}
		starts, climbs = append(starts, partial...), max(3, count/10)
	}
	if g.Likelihood.Type == model.StudentT {
		// Every other start is an exact fit of d rows, and if those are few, none is left out.
		subsets := combin.GeneralizedBinomial(float64(max(g.n, g.d)), float64(g.d))
		for k := range count {
			subset, start := make([]int, min(g.n, 1+source.IntN(g.d)+k%2*g.d, g.d)), k/2
			for i := range subset {
				subset[i] = source.IntN(g.n)
			}
			subset[0] = start % g.n
			if k%2 == 1 && g.n >= g.d && float64(start)+0.5 < subsets && subsets <= float64(count/2) {
				combin.IndexToCombination(subset, start, g.n, g.d)
			}
			rows := func(i int, x []float64) float64 { return g.workingRow(subset[i], x) }
			starts = append(starts, g.ridgeFit(len(subset), rows, func(int) bool { return k%2 == 0 && source.IntN(2) == 0 }).fit(1e-12))
		}
		climbs = max(3, count/10)
	}
	if g.Likelihood.Type == model.Normal {
		withSigma := linalg.Identity(g.d + 1)
		for j := range g.d {
			copy(withSigma.Row(j), factor.Row(j))
		}
		for k, beta := range starts {
			starts[k] = append(beta, math.Log(g.noise(g.squares().at(beta))))
		}
		factor = withSigma
	}
	return cubature.Search(ctx, density, g.derivatives(g.Prior), linalg.FromRows(starts), factor, climbs)
}

// partialPriorFits holds subsets of the coefficients near 0, under a normal approximation to
// the likelihood.
func (g *glmJudge) partialPriorFits(ctx context.Context, source *rand.Rand, count int, factor vec.Matrix) (fits [][]float64, err error) {
	likelihood := g.ridgeFit(g.n, g.workingRow, func(int) bool { return false })
	center, root := likelihood.fit(0), likelihood.r.Matrix
	if g.Likelihood.Type != model.Normal {
		wide := model.Prior{Type: model.Normal, SD: make([]float64, g.d)}
		for j := range g.d {
			wide.SD[j] = 1e6 * g.Prior.Scale.At(j)
		}
		density, _ := g.density(wide)
		mode, err := cubature.Climb(ctx, density, g.derivatives(wide), cubature.Frame{Center: center, Factor: factor})
		if err != nil {
			return nil, err
		}
		fits = append(fits, center)
		center, root = mode.Center, linalg.InverseLower(mode.Factor)
	}
	rows := func(i int, x []float64) float64 {
		copy(x, root.Row(i))
		return vec.Dot(x, center)
	}
	const enumerable = 7
	for subset := range min(count, 1<<min(g.d, enumerable)) {
		held := make([]bool, g.d)
		for j := range held {
			if held[j] = subset>>j&1 == 1; g.d > enumerable {
				held[j] = source.IntN(count) < subset
			}
		}
		fits = append(fits, g.ridgeFit(g.d, rows, func(j int) bool { return held[j] }).fit(0))
	}
	return fits, nil
}
