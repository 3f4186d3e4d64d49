package newton

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// Origin returns a point where the density is positive: zero if it can, or else a random one.
func Origin(d model.Density, source *rand.Rand) ([]float64, error) {
	u := make([]float64, d.Dimension())
	for try := range 100 {
		if Finite(d.LogDensity(u, nil)) {
			return u, nil
		}
		if err := model.Err(d); err != nil {
			return nil, err
		}
		for j := range u {
			u[j] = source.NormFloat64() * math.Pow(10, float64(try%7-3))
		}
	}
	return nil, errors.New("the log density is not finite at zero, nor at 99 random points")
}

// Widths finds, for each variable, about how far from u the log density bends by one nat.
func Widths(d model.Density, u []float64) []float64 {
	centre, point, widths := d.LogDensity(u, nil), slices.Clone(u), make([]float64, len(u))
	// Beside a huge value one nat would be lost in rounding.
	visible := max(1, 1e-10*math.Abs(centre))
	for j := range u {
		bend := func(h float64) float64 {
			point[j] = u[j] + h
			above := d.LogDensity(point, nil)
			point[j] = u[j] - h
			below := d.LogDensity(point, nil)
			point[j] = u[j]
			return math.Abs((above - centre) + (below - centre))
		}
		h := 1.0
		for h < 1e30 && bend(h) < visible {
			h *= 4
		}
		for h > 1e-30 && !(bend(h) <= visible) {
			h /= 4
		}
		widths[j] = h
	}
	return widths
}

// Whiten returns W = V·|Λ|^(−1/2) for the symmetric part V·Λ·Vᵀ of a curvature matrix, so that
// W·Wᵀ is a positive definite inverse, with the least and the greatest eigenvalue. Eigenvalues
// count as at least floor. A matrix that is not finite gives the identity, and NaN for both.
func Whiten(curvature vec.Matrix, floor float64) (w vec.Matrix, least, greatest float64) {
	n := curvature.Rows
	w, symmetric := vec.NewMatrix(n, n), mat.NewSymDense(n, nil)
	for i := range n {
		w.Set(i, i, 1)
		for j := range i + 1 {
			symmetric.SetSym(i, j, (curvature.At(i, j)+curvature.At(j, i))/2)
		}
	}
	var eigen mat.EigenSym
	if !Finite(vec.Sum(curvature.Data)) || !eigen.Factorize(symmetric, true) {
		return w, math.NaN(), math.NaN()
	}
	eigen.VectorsTo(mat.NewDense(n, n, w.Data))
	values := eigen.Values(nil)
	least, greatest = values[0], values[n-1]
	for j, v := range values {
		values[j] = 1 / math.Sqrt(max(math.Abs(v), floor))
	}
	for i := range n {
		vec.Mul(w.Row(i), w.Row(i), values)
	}
	return w, least, greatest
}

// Spread returns the metric that multiplies by W·Wᵀ.
func Spread(w vec.Matrix) func(v []float64) {
	white := make([]float64, w.Cols)
	return func(v []float64) {
		vec.GemvT(white, w, v)
		vec.Gemv(v, w, white)
	}
}
