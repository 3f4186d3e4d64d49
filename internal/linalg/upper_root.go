package linalg

import (
	"slices"

	"github.com/vibench/vibench/internal/vec"
)

// UpperRoot returns the upper triangular U with U·Uᵀ = A. It is RefinedCholesky, taken from
// the last variable to the first.
func UpperRoot(rows [][]float64, tolerable float64) (vec.Matrix, bool) {
	reversed := FromRows(rows).Transposed() // so that the lower triangle is still the one read
	slices.Reverse(reversed.Data)
	factor, ok := RefinedCholesky(ToRows(reversed), tolerable)
	slices.Reverse(factor.L.Data)
	return factor.L, ok
}
