package vec

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// Gemv sets y = A·x.
func Gemv(y []float64, a Matrix, x []float64) {
	for i := range a.Rows {
		y[i] = Dot(a.Row(i), x)
	}
}

// GemvT sets y = Aᵀ·x.
func GemvT(y []float64, a Matrix, x []float64) {
	clear(y)
	for i := range a.Rows {
		Axpy(y, x[i], a.Row(i))
	}
}

// Gemm sets C = α·A·B + β·C. With β = 0 the old C is not read. C must not overlap A or B.
func Gemm(c Matrix, alpha float64, a, b Matrix, beta float64) {
	gemm(blas.NoTrans, blas.NoTrans, c, alpha, a, b, beta)
}

// GemmTN sets C = α·Aᵀ·B + β·C, as Gemm does.
func GemmTN(c Matrix, alpha float64, a, b Matrix, beta float64) {
	gemm(blas.Trans, blas.NoTrans, c, alpha, a, b, beta)
}

// GemmNT sets C = α·A·Bᵀ + β·C, as Gemm does.
func GemmNT(c Matrix, alpha float64, a, b Matrix, beta float64) {
	gemm(blas.NoTrans, blas.Trans, c, alpha, a, b, beta)
}

func gemm(ta, tb blas.Transpose, c Matrix, alpha float64, a, b Matrix, beta float64) {
	blas64.Gemm(ta, tb, alpha, blas64.General(a), blas64.General(b), beta, blas64.General(c))
}

// AddGram adds Aᵀ·diag(w)·A to the symmetric C: each row of A is an observation. A nil w is all ones.
func AddGram(c, a Matrix, w []float64) {
	b := a.Clone()
	for i, v := range w {
		Scale(b.Row(i), v, b.Row(i))
	}
	GemmTN(c, 1, a, b, 1)
	for i := range c.Rows {
		for j := range i {
			c.Set(j, i, c.At(i, j))
		}
	}
}

// AddGramT adds A·diag(w)·Aᵀ to the symmetric C: each column of A is an observation. A nil w is all ones.
func AddGramT(c, a Matrix, w []float64) { AddGram(c, a.Transposed(), w) }
