package truth

import (
	"context"
	"math"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// wideColumns is the width from which a design with few rows is solved in the space of its rows.
const wideColumns = 400

// regressionJudge treats the prior as d more observations, √λ_j·mean_j = √λ_j·β_j + noise, and
// never forms XᵀX. With S(β) the squared residuals of all of them,
//
//	log p* = const + (shape − 1 + (n + d)/2)·log τ − τ·(rate + S(β)/2).
type regressionJudge struct {
	*model.LinearRegression
	n, d int
	// squares includes the prior's rows unless the design is wide.
	squares *squares
	wide    bool
}

func newRegressionJudge(r *model.LinearRegression) judge {
	j := &regressionJudge{LinearRegression: r, n: len(r.Y), d: r.Coefficients()}
	j.wide = j.d > max(wideColumns, 2*j.n)
	rows, data := j.n+j.d, rowsOf(r.X, r.Y)
	if j.wide {
		rows = j.n
	}
	j.squares = newSquares(func(i int, x []float64) float64 {
		if i < j.n {
			return data(i, x)
		}
		clear(x)
		x[i-j.n] = math.Sqrt(r.Prior.Precision.At(i - j.n))
		return x[i-j.n] * r.Prior.Mean.At(i-j.n)
	}, rows, j.d, 0)
	return newContinuous(r, j)
}

// ridge is the posterior of β at τ = 1, whose precision is Λ = XᵀX + diag λ.
type ridge struct {
	mean, sd []float64
	// least is S(mean), and logDet is ½ log(det Λ / Π λ).
	least, logDet float64
	// rounding is the relative error that collinearity leaves in both.
	rounding float64
}

func (r *regressionJudge) solveTall() ridge {
	s := r.squares
	fit := ridge{mean: s.fit(0), sd: newLinearMap(linalg.InverseLower(s.r.Transposed())).norms, least: s.rest}
	for j := range r.d {
		fit.logDet += special.LogRatio(s.r.At(j, j), math.Sqrt(r.Prior.Precision.At(j)))
	}
	fit.rounding = s.conditioning(fit.sd)
	return fit
}

// solveWide uses LLᵀ = I + BBᵀ for B = X·diag(λ)^−½, which is n×n. With C = L⁻¹B, the posterior
// covariance in units of the prior is I − CᵀC.
func (r *regressionJudge) solveWide() ridge {
	fit := ridge{mean: make([]float64, r.d), sd: make([]float64, r.d)}
	for j := range r.d {
		fit.mean[j], fit.sd[j] = r.Prior.Mean.At(j), 1/math.Sqrt(r.Prior.Precision.At(j))
	}
	c, white := r.squares.r.Clone(), make([]float64, r.n)
	for i, x := range r.X {
		vec.Mul(c.Row(i), x, fit.sd)
		white[i] = residual(r.Y[i], x, fit.mean)
	}
	upper := linalg.Identity(r.n)
	linalg.UpdateQR(upper, c.Transposed())
	lower := upper.Transposed()
	linalg.SolveLowerMatrix(lower, c)
	linalg.SolveLower(lower, white)
	fit.least, fit.logDet = vec.Dot(white, white), linalg.LogDetTriangular(lower)
	inverse := linalg.InverseLower(lower)
	fit.rounding = dist.Rounded(0, vec.Dot(newLinearMap(upper).norms, newLinearMap(inverse).norms)).Error

	// The mean moves by diag(λ)⁻¹Xᵀα for α = (LLᵀ)⁻¹·residuals. That cancels, so it is summed in twice
	// the precision and then corrected once.
	linalg.SolveLowerT(lower, white)
	shift, column := make([]float64, r.d), make([]float64, r.n)
	for j := range r.d {
		for i, x := range r.X {
			column[i] = x[j]
		}
		fit.mean[j] -= residual(0, column, white) / r.Prior.Precision.At(j)
	}
	for i, x := range r.X {
		white[i] = residual(r.Y[i], x, fit.mean) - white[i]
	}
	linalg.SolveLower(lower, white)
	vec.GemvT(shift, c, white)
	vec.MulAdd(fit.mean, shift, fit.sd)
	narrowPrior(fit.sd, c, inverse)
	return fit
}

// narrowPrior turns the prior's sds into the posterior's, given C and L⁻¹.
func narrowPrior(sd []float64, c, inverse vec.Matrix) {
	shift, column, white := make([]float64, c.Cols), make([]float64, c.Rows), make([]float64, c.Rows)
	for j, explained := range newLinearMap(c).norms {
		left := (1 - explained) * (1 + explained)
		if left < 1e-3 {
			// 1 − ‖C_j‖² has cancelled. [C L⁻¹] has orthonormal rows, so it is also the squared
			// distance of e_j from their span.
			for i := range column {
				column[i] = c.At(i, j)
			}
			vec.GemvT(shift, c, column)
			shift[j]--
			left = vec.Dot(shift, shift)
			vec.GemvT(white, inverse, column)
			left += vec.Dot(white, white)
		}
		sd[j] *= math.Sqrt(left)
	}
}

func (r *regressionJudge) posterior(context.Context, Options) (*Posterior, error) {
	solve := r.solveTall
	if r.wide {
		solve = r.solveWide
	}
	fit, half := solve(), float64(r.n)/2
	tau := dist.Gamma{Shape: r.Prior.Shape + half, Rate: r.Prior.Rate + fit.least/2}
	if tau.Validate() != nil {
		return nil, outOfReach("the squared residuals are out of range; rescale y")
	}
	var logZ terms
	logZ.add(-half*special.Log2Pi, -fit.logDet, special.LogGammaRatio(r.Prior.Shape, half),
		-r.Prior.Shape*special.Log1pExp(special.Log(fit.least/2)-special.Log(r.Prior.Rate)), -half*special.Log(tau.Rate))
	logZ.include(dist.Estimate{Error: fit.rounding * (1 + math.Sqrt(half)), Kind: dist.Rounding})

	p := &Posterior{LogZ: logZ.estimate()}
	noise := math.Sqrt(tau.Rate / tau.Shape)
	variables, best := r.Variables(), dist.Product{}
	for j, mean := range fit.mean {
		p.Variables = append(p.Variables, marginalOf(variables[j], dist.StudentT{DF: 2 * tau.Shape, Mean: mean, Scale: noise * fit.sd[j]}))
		// The fully factorised optimum keeps the means and E τ, and has variances 1/(E τ·Λ_jj).
		root := r.squares.r.norms[j]
		if r.wide {
			root = math.Hypot(root, math.Sqrt(r.Prior.Precision.At(j)))
		}
		best.Factors = append(best.Factors, dist.Normal{Mean: mean, SD: noise / root})
	}
	logTau := dist.Normal{Mean: tau.MeanLog(), SD: math.Sqrt(special.Trigamma(tau.Shape))}
	p.Projection = matchedNormals(append(normalsOf(p.Variables), logTau))
	p.Variables = append(p.Variables, marginalOf(variables[r.d], tau))
	shape := tau.Shape + float64(r.d)/2
	best.Factors = append(best.Factors, dist.Gamma{Shape: shape, Rate: tau.Rate * (shape / tau.Shape)})
	p.Optimum = best
	return p, nil
}

func (r *regressionJudge) expected(_ context.Context, q *part, _ Options) (dist.Estimate, error) {
	logTau, mean := q.tilt(r.d, 1)
	total := r.squares.at(mean) + q.spread(r.squares.r)
	var sum terms
	for j := range r.d {
		precision := r.Prior.Precision.At(j)
		sum.add(special.Log(precision) / 2)
		if shift := mean[j] - r.Prior.Mean.At(j); r.wide {
			total += precision * (shift*shift + q.variance[j])
		}
	}
	half, shape, rate := float64(r.n+r.d)/2, r.Prior.Shape, r.Prior.Rate
	sum.add(half*(q.mean[r.d]-special.Log2Pi), -timesExp(total/2, logTau))
	// The prior of log τ is taken from its peak, since its terms grow with the shape and then cancel.
	if excess := logTau + special.LogRatio(rate, shape); excess < 1 {
		sum.add(dist.Gamma{Shape: shape, Rate: shape}.LogProb(1), -shape*(special.Expm1MinusX(excess)+q.scalar(r.d).jensenGap()))
	} else {
		sum.add(shape*special.Log(rate), shape*q.mean[r.d], -special.LogGamma(shape), -timesExp(rate, logTau))
	}
	return sum.estimate(), nil
}

// numbers is the size of the data.
func (r *regressionJudge) numbers() int { return r.n * r.d }
