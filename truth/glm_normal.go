package truth

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/progress"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// spectrum is a normal regression split into independent problems in one unknown each. With
// β = anchor + unit·δ, the prior on δ is N(mean, I) or flat, and along each orthonormal
// direction v_k the data say that singular_k·(v_k·δ) is N(data_k, σ²).
type spectrum struct {
	anchor, unit []float64
	// directions has the v_k as rows, and squared their squares.
	directions, squared vec.Matrix
	singular, data      []float64
	// priorMean has v_k·mean. prior is the precision of δ: 1, or 0 if it is flat.
	priorMean []float64
	prior     float64
	// center is the prior mean of β, and pull is room for how far the data move δ from its own.
	center model.PerCoefficient
	pull   []float64
	// freeMean and freeVariance are the moments of the part of δ that the data do not see.
	freeMean, freeVariance []float64
	// rest is the sum of the squares that no δ explains, over restCount dimensions.
	rest      float64
	restCount int
}

func (g *glmJudge) spectrum(ctx context.Context) (*spectrum, error) {
	reduced, d := g.squares(), g.d
	s := &spectrum{anchor: reduced.anchor, unit: make([]float64, d), center: g.Prior.Mean, pull: make([]float64, d), rest: reduced.rest, restCount: g.n}
	mean := make([]float64, d)
	for j := range d {
		if s.unit[j] = 1 / reduced.r.norms[j]; g.Prior.Type == model.Normal {
			s.prior, s.unit[j] = 1, g.Prior.SD.At(j)
			mean[j] = (g.Prior.Mean.At(j) - s.anchor[j]) / s.unit[j]
		}
	}
	rows := vec.NewMatrix(reduced.r.Rows, d+1)
	for i, c := range reduced.c {
		vec.Mul(rows.Row(i)[:d], reduced.r.Row(i), s.unit)
		rows.Set(i, d, c)
	}
	if err := orthogonalize(ctx, rows, d); err != nil {
		return nil, err
	}
	var directions []float64
	for i := range rows.Rows {
		v, data := rows.Row(i)[:d], rows.At(i, d)
		length := linalg.Norm(v)
		if length == 0 {
			s.rest += data * data
			continue
		}
		vec.DivBy(v, v, length)
		directions, s.restCount = append(directions, v...), s.restCount-1
		s.singular, s.data, s.priorMean = append(s.singular, length), append(s.data, data), append(s.priorMean, vec.Dot(v, mean))
	}
	s.directions, s.squared = vec.View(len(s.data), d, directions), vec.NewMatrix(len(s.data), d)
	vec.Mul(s.squared.Data, directions, directions)
	s.freeMean, s.freeVariance = make([]float64, d), make([]float64, d)
	if len(s.data) < d {
		s.free(mean)
	}
	return s, nil
}

// free finds the moments of what lies outside the directions.
func (s *spectrum) free(mean []float64) {
	along, axis := make([]float64, len(s.data)), make([]float64, len(mean))
	reject := func(x []float64) {
		for range 2 { // The second pass removes what rounding left of the first.
			vec.Gemv(along, s.directions, x)
			for k, length := range along {
				vec.Axpy(x, -length, s.directions.Row(k))
			}
		}
	}
	copy(s.freeMean, mean)
	reject(s.freeMean)
	vec.Fill(s.freeVariance, 1)
	for k := range s.data {
		vec.Sub(s.freeVariance, s.freeVariance, s.squared.Row(k))
	}
	for j, left := range s.freeVariance {
		if left < 1e-3 { // It has cancelled.
			clear(axis)
			axis[j] = 1
			reject(axis)
			s.freeVariance[j] = vec.Dot(axis, axis)
		}
	}
}

// orthogonalize rotates pairs of rows until their first d columns are orthogonal: the one-sided
// Jacobi SVD. Each rotation acts on every column alone, so unlike a bidiagonal SVD it keeps small
// columns accurate beside large ones. A row that only rounding keeps from 0 is set to 0.
func orthogonalize(ctx context.Context, rows vec.Matrix, d int) error {
	const maxSweeps = 60
	task := progress.Start(ctx, "singular values", -1)
	defer task.Done()
	norms, squares := newLinearMap(rows).norms, make([]float64, rows.Rows)
	measure := func(i int) float64 { return vec.Dot(rows.Row(i)[:d], rows.Row(i)[:d]) }
	for sweep, rotated := 0, true; rotated && sweep < maxSweeps; sweep++ {
		rotated = false
		for i := range rows.Rows {
			row, noise := rows.Row(i), true
			for j, x := range row[:d] {
				noise = noise && math.Abs(x) <= 0x1p-50*norms[j]
			}
			if noise {
				clear(row[:d])
			}
			squares[i] = measure(i)
			for k := range i {
				other := rows.Row(k)
				dot := vec.Dot(row[:d], other[:d])
				if !(math.Abs(dot) > 0x1p-50*math.Sqrt(squares[i])*math.Sqrt(squares[k])) {
					continue
				}
				zeta := (squares[i] - squares[k]) / (2 * dot)
				tangent := math.Copysign(1, zeta) / (math.Abs(zeta) + math.Hypot(1, zeta))
				cosine := 1 / math.Hypot(1, tangent)
				blas64.Implementation().Drot(d+1, row, 1, other, 1, cosine, cosine*tangent)
				squares[i], squares[k], rotated = measure(i), measure(k), true
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		task.Add(1)
	}
	return nil
}

// logLikelihood is log p(y | σ), with β integrated out.
func (s *spectrum) logLikelihood(u float64) float64 {
	sigma := math.Exp(u)
	sum := -float64(s.restCount) * (u + special.Log2Pi/2)
	if s.rest > 0 {
		sum -= timesExp(s.rest, -2*u) / 2
	}
	for k, singular := range s.singular {
		if s.prior == 0 {
			sum += math.Log(s.unit[k] / singular)
		} else {
			sum += meanLogNormal(s.data[k]-singular*s.priorMean[k], 0, math.Hypot(sigma, singular))
		}
	}
	return sum
}

// conditional fills the moments of β given σ.
func (s *spectrum) conditional(u float64, mean, variance []float64) {
	sigma := math.Exp(u)
	copy(mean, s.freeMean)
	copy(variance, s.freeVariance)
	clear(s.pull)
	for k, singular := range s.singular {
		total := math.Hypot(s.prior*sigma, singular)
		along := sigma / total * sigma / total
		vec.Axpy(mean, singular/total*s.data[k]/total+along*s.priorMean[k], s.directions.Row(k))
		vec.Axpy(s.pull, singular/total*(s.data[k]-singular*s.priorMean[k])/total, s.directions.Row(k))
		vec.Axpy(variance, along, s.squared.Row(k))
	}
	for j, unit := range s.unit {
		// The mean is measured from the anchor or from the prior's, whichever is nearer.
		from, shift := s.anchor[j], mean[j]
		if s.prior > 0 && math.Abs(s.pull[j]) < math.Abs(shift)/1e3 {
			from, shift = s.center.At(j), s.pull[j]
		}
		mean[j], variance[j] = from+unit*shift, unit*variance[j]*unit
	}
}

// overSigma solves a normal likelihood under a normal or flat prior.
func (g *glmJudge) overSigma(ctx context.Context, indices []float64) (*Posterior, error) {
	s, err := g.spectrum(ctx)
	if err != nil {
		return nil, err
	}
	// A mode of σ lies among the scales of the prior, the residuals and the directions.
	scales := []float64{g.Likelihood.Sigma.Scale, math.Sqrt(s.rest)}
	for k, singular := range s.singular {
		scales = append(scales, s.prior*singular, s.prior*math.Hypot(singular, s.data[k]-singular*s.priorMean[k]))
	}
	lo, hi := logRange(scales, g.n)
	solved, err := scaleMixture{
		logJoint: func(u float64) float64 {
			prior, _, _ := g.Likelihood.Sigma.AtLog(u)
			return s.logLikelihood(u) + prior + u
		},
		conditional: s.conditional, others: g.d,
		lo: lo, hi: hi, order: orderOfTail(indices[g.d]),
	}.solve(ctx)
	if err != nil {
		return nil, err
	}
	inverseNorms := make([]float64, g.d)
	for j := range g.d {
		solved.others[j] = existing(solved.others[j], orderOfTail(indices[j]))
		if ratio := solved.others[j].SD / math.Exp(solved.logScale.Mean); !math.IsNaN(ratio) {
			inverseNorms[j] = ratio
		}
	}
	solved.logZ.Error += g.squares().conditioning(inverseNorms) * (1 + math.Sqrt(float64(g.n)))
	solved.logZ.Method = "quadrature over sigma"
	return g.fromScale(solved), nil
}

// logRange spans the logs of the scales that are not 0, with room for their root mean square over n rows.
func logRange(scales []float64, n int) (lo, hi float64) {
	lo = math.Inf(1)
	for _, scale := range scales {
		if scale > 0 {
			lo, hi = min(lo, scale), max(hi, scale)
		}
	}
	margin := 3 + math.Log(float64(n))/2
	return math.Log(lo) - margin, math.Log(hi) + margin
}

func (g *glmJudge) fromScale(solved scalePosterior) *Posterior {
	projection := matchedNormals(append(normalsOf(solved.others), solved.logScale))
	return &Posterior{LogZ: solved.logZ, Summary: named(append(solved.others, solved.scale), g.Variables()), Projection: projection}
}
