package meanfield

import (
	"math"
	"slices"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

const (
	deepestHistory, shallowestHistory = 16, 3
	// historyFloats is the size of history above which it is made shallower.
	historyFloats = 1 << 20
	// andersonRidge keeps the normal equations, whose diagonal is 1, solvable.
	andersonRidge = 1e-13
)

// anderson extrapolates a fixed-point iteration x → F(x). With residuals f = F(x) − x, and the
// differences of successive f and F as the columns of Δf and ΔF, it proposes
//
//	F(x) − ΔF·γ,  where γ minimises ‖f − Δf·γ‖
//
// Parameters that are not finite take no part.
type anderson struct {
	residual, image []float64   // the latest f and F(x)
	dResidual       [][]float64 // scaled to length 1
	dImage          [][]float64 // scaled alike
	gram            vec.Matrix  // ΔfᵀΔf
	added           int         // columns since the history was cleared; the oldest is overwritten
}

func (a *anderson) clear() { a.added = 0 }

// add records that F(before) = after.
func (a *anderson) add(before, after []float64) {
	n, first := len(after), a.residual == nil
	if first {
		depth := min(n, max(shallowestHistory, min(deepestHistory, historyFloats/max(n, 1))))
		a.residual, a.image, a.gram = make([]float64, n), make([]float64, n), vec.NewMatrix(depth, depth)
	}
	if n == 0 {
		return
	}
	slot := a.added % a.gram.Rows
	if slot == len(a.dResidual) {
		a.dResidual, a.dImage = append(a.dResidual, make([]float64, n)), append(a.dImage, make([]float64, n))
	}
	dResidual, dImage := a.dResidual[slot], a.dImage[slot]
	for i, image := range after {
		residual := image - before[i]
		if !special.Finite(residual) {
			residual, image = 0, 0
		}
		dResidual[i], dImage[i] = residual-a.residual[i], image-a.image[i]
		a.residual[i], a.image[i] = residual, image
	}
	length := linalg.Norm(dResidual)
	if first || length == 0 || !special.Finite(length) {
		a.clear()
		return
	}
	vec.DivBy(dResidual, dResidual, length)
	vec.DivBy(dImage, dImage, length)
	a.added++
	for k := range min(a.added, a.gram.Rows) {
		a.gram.Set(max(k, slot), min(k, slot), vec.Dot(a.dResidual[k], dResidual))
	}
	a.gram.Set(slot, slot, 1+andersonRidge)
}

// extrapolate turns x from the latest F(x) into the proposal. It returns how far that moved
// it, in units of the latest residual, or false if the history offers nothing.
func (a *anderson) extrapolate(x []float64) (reach float64, ok bool) {
	depth := min(a.added, a.gram.Rows)
	if depth == 0 {
		return 0, false
	}
	normal, ok := linalg.NewCholesky(a.gram.Slice(0, depth, 0, depth))
	if !ok {
		a.clear()
		return 0, false
	}
	gamma := make([]float64, depth)
	for k := range gamma {
		gamma[k] = vec.Dot(a.dResidual[k], a.residual)
	}
	normal.Solve(gamma)
	for k, weight := range gamma {
		vec.Axpy(x, -weight, a.dImage[k])
	}
	var squares float64
	for i, residual := range a.residual {
		if residual != 0 {
			squares += (x[i] - a.image[i]) * (x[i] - a.image[i])
		}
	}
	reach = math.Sqrt(squares) / linalg.Norm(a.residual)
	return reach, special.Finite(reach) && !slices.ContainsFunc(x, math.IsNaN)
}

// lengthen adds a multiple of the latest residual to x.
func (a *anderson) lengthen(x []float64, stretch float64) { vec.Axpy(x, stretch, a.residual) }
