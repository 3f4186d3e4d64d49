package linalg

import (
	"math"

	"github.com/vibench/vibench/internal/vec"
)

// WeightedCholesky factorises XᵀWX + D, given Xᵀ. Where forming that loses most digits it takes
// the slower way through QR, and a column that adds nothing to the others is held stiffly.
func WeightedCholesky(columns vec.Matrix, weights, diagonal []float64) Cholesky {
	p := columns.Rows
	gram, root := vec.NewMatrix(p, p), vec.NewMatrix(p, p)
	for j, d := range diagonal {
		gram.Set(j, j, d)
		root.Set(j, j, math.Sqrt(d))
	}
	vec.AddGramT(gram, columns, weights)
	factor, ok := NewCholesky(gram)
	for j := 0; ok && j < p; j++ {
		ok = factor.L.At(j, j) > 1e-4*math.Sqrt(gram.At(j, j))
	}
	if ok {
		return factor
	}
	rows := columns.Transposed()
	for i, w := range weights {
		vec.Scale(rows.Row(i), math.Sqrt(w), rows.Row(i))
	}
	UpdateQR(root, rows)
	for j := range p {
		if size := math.Sqrt(gram.At(j, j)); diagonal[j] == 0 && root.At(j, j) <= 1e-13*size {
			root.Set(j, j, size)
		}
	}
	return Cholesky{L: root.Transposed()}
}
