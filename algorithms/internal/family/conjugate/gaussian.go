package conjugate

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms/meanfield"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// gaussian is the fully factorised q of a normal density with mean μ and precision Λ:
//
//	t_k = N(μ_k − Σ_{j≠k} Λ_kj (m_j − μ_j) / Λ_kk, 1/Λ_kk)
//
// It works in units of the conditional sds 1/√Λ_kk, measured from μ, so that neither the
// problem's scale nor its location costs accuracy.
type gaussian struct {
	mean, unit []float64
	coupling   vec.Matrix // Λ in those units, less its diagonal of ones
	logDet     float64    // of Λ in those units

	offset, precision []float64 // of q
	scratch           []float64
}

// NewGaussian returns the coordinates of a normal density, one normal a variable.
func NewGaussian(p *model.Gaussian, source *rand.Rand) (meanfield.Coordinates, error) {
	n := len(p.Mean)
	g := &gaussian{
		mean: p.Mean, unit: make([]float64, n),
		offset: make([]float64, n), precision: make([]float64, n), scratch: make([]float64, n),
	}
	if err := g.standardise(p); err != nil {
		return nil, err
	}
	g.Restart(source)
	return g, nil
}

func (g *gaussian) standardise(p *model.Gaussian) error {
	given := p.Precision
	if given == nil {
		given = p.Covariance
	}
	a := linalg.FromRows(given)
	roots := unitDiagonal(a)
	factor, ok := linalg.NewCholesky(a)
	if !ok {
		return errors.New("the gaussian's matrix is singular to working precision")
	}
	g.logDet = factor.LogDet()
	if p.Precision == nil {
		a, g.logDet = factor.Inverse(), -g.logDet
		for k, root := range unitDiagonal(a) {
			g.unit[k] = roots[k] / root
			g.logDet -= 2 * math.Log(root)
		}
	} else {
		for k, root := range roots {
			g.unit[k] = 1 / root
		}
	}
	for k := range roots {
		a.Set(k, k, 0)
	}
	g.coupling = a
	return nil
}

// unitDiagonal scales A to D⁻¹·A·D⁻¹ with ones on its diagonal, and returns D.
func unitDiagonal(a vec.Matrix) []float64 {
	roots := make([]float64, a.Rows)
	for k := range roots {
		roots[k] = math.Sqrt(a.At(k, k))
	}
	for k, root := range roots {
		vec.DivBy(a.Row(k), a.Row(k), root)
		vec.Div(a.Row(k), a.Row(k), roots)
		a.Set(k, k, 1)
	}
	return roots
}

func (g *gaussian) Blocks() int { return len(g.mean) }

func (g *gaussian) Update(s meanfield.Sweep) (gain float64) {
	seen := g.offset
	if s.Simultaneous {
		seen = append(g.scratch[:0], g.offset...)
	}
	beta := s.InverseTemperature
	for k := range s.Blocks(len(g.mean)) {
		step := -vec.Dot(g.coupling.Row(k), seen) - g.offset[k]
		gain += beta * step * step / 2
		if excess := beta/g.precision[k] - 1; excess != 0 {
			gain -= special.Log1pMinusX(excess) / 2
		}
		g.precision[k] = (1-s.Rate)*g.precision[k] + s.Rate*beta
		g.offset[k] += step * (s.Rate * beta / g.precision[k])
	}
	return gain
}

// ELBO is −KL(q‖p), for the means as Approximation rounds them.
func (g *gaussian) ELBO() float64 {
	offset := g.scratch
	for k, mean := range g.mean {
		offset[k] = (g.location(k) - mean) / g.unit[k]
	}
	twiceKL := -g.logDet
	for k, precision := range g.precision {
		twiceKL += offset[k]*(offset[k]+vec.Dot(g.coupling.Row(k), offset)) + (1/precision - 1 + math.Log(precision))
	}
	return -twiceKL / 2
}

// HiddenRise is what moving all the means to μ would gain.
func (g *gaussian) HiddenRise() (rise float64) {
	for k, offset := range g.offset {
		rise += offset * (offset + vec.Dot(g.coupling.Row(k), g.offset)) / 2
	}
	return rise
}

func (g *gaussian) location(k int) float64 { return g.mean[k] + g.unit[k]*g.offset[k] }

func (g *gaussian) Approximation() dist.Distribution {
	factors := make([]dist.Distribution, len(g.mean))
	for k := range factors {
		factors[k] = dist.Normal{Mean: g.location(k), SD: g.unit[k] / math.Sqrt(g.precision[k])}
	}
	return dist.Product{Factors: factors}
}

func (g *gaussian) Parameters(dst []float64) []float64 {
	return append(append(dst, g.offset...), g.precision...)
}

func (g *gaussian) SetParameters(parameters []float64) bool {
	copy(g.precision, parameters[copy(g.offset, parameters):])
	for _, precision := range g.precision {
		if precision <= 0 {
			return false
		}
	}
	return special.AllFinite(parameters)
}

// farthestStart, in conditional sds, keeps the squares in a gain finite.
const farthestStart = 1e100

// Restart scatters q about the origin, as for a density whose mean is not on show.
func (g *gaussian) Restart(source *rand.Rand) {
	for k, mean := range g.mean {
		g.offset[k] = max(-farthestStart, min(farthestStart, source.NormFloat64()-mean/g.unit[k]))
		g.precision[k] = math.Exp(source.NormFloat64())
	}
}

// Solve takes the Newton step, which on a quadratic lands on the optimum: m = μ.
func (g *gaussian) Solve() {
	for k := range g.mean {
		g.offset[k], g.precision[k] = 0, 1
	}
}
