package linalg

import (
	"math"

	"github.com/vibench/vibench/internal/vec"
)

// leaf is the order up to which scalar loops beat calls of vector kernels.
const leaf = 24

// cached is the order up to which a matrix stays in the second-level cache.
const cached = 256

// Cholesky is a positive definite matrix A = L·Lᵀ, held as its factor.
type Cholesky struct {
	L vec.Matrix // lower triangular, with a positive diagonal and zeros above it
}

// NewCholesky factorises the symmetric A, reading its lower triangle.
// It reports false if A is not finite and positive definite.
func NewCholesky(a vec.Matrix) (Cholesky, bool) { return CholeskyInPlace(a.Clone()) }

// CholeskyInPlace is NewCholesky with the factor written over A.
func CholeskyInPlace(a vec.Matrix) (Cholesky, bool) {
	if !factorise(a) {
		return Cholesky{}, false
	}
	for i := range a.Rows {
		clear(a.Row(i)[i+1:])
	}
	return Cholesky{L: a}, true
}

// factorise halves the matrix, so that nearly all the work is matrix products:
// L₂₁ = A₂₁·L₁₁⁻ᵀ, and L₂₂ is the factor of A₂₂ − L₂₁·L₂₁ᵀ. The upper triangle is scratch.
func factorise(a vec.Matrix) bool {
	n, h := a.Rows, a.Rows/2
	if n <= leaf {
		return factoriseByColumns(a)
	}
	if n <= cached {
		return factoriseByRows(a)
	}
	a11, a12, a21, a22 := a.Slice(0, h, 0, h), a.Slice(0, h, h, n), a.Slice(h, n, 0, h), a.Slice(h, n, h, n)
	if !factorise(a11) {
		return false
	}
	vec.Transpose(a12, a21)
	SolveLowerMatrix(a11, a12)
	vec.Transpose(a21, a12)
	vec.Gemm(a22, -1, a21, a12, 1)
	return factorise(a22)
}

// factoriseByRows finds U = Lᵀ in the upper triangle, where row i is the vector
// (A_i − Σ_{k<i} U_ki·U_k)/U_ii. The rows of a band take their sums over all earlier bands together.
func factoriseByRows(a vec.Matrix) bool {
	const band = 12
	n := a.Rows
	reduce := func(lo, hi, from int) {
		vec.GemmTN(a.Slice(lo, hi, lo, n), -1, a.Slice(from, lo, lo, hi), a.Slice(from, lo, lo, n), 1)
	}
	for lo := 0; lo < n; lo += band {
		hi := min(lo+band, n)
		vec.Transpose(a.Slice(lo, hi, hi, n), a.Slice(hi, n, lo, hi))
		for i := lo; i < hi; i++ {
			for j := lo; j < i; j++ {
				a.Set(j, i, a.At(i, j))
			}
		}
		if lo > 0 {
			reduce(lo, hi, 0)
		}
		for i := lo; i < hi; i++ {
			if i > lo {
				reduce(i, i+1, lo)
			}
			row := a.Row(i)[i:]
			if !(row[0] > 0) || math.IsInf(row[0], 1) {
				return false
			}
			row[0] = math.Sqrt(row[0])
			vec.DivBy(row[1:], row[1:], row[0])
			for j := lo; j < i; j++ {
				a.Set(i, j, a.At(j, i))
			}
		}
		vec.Transpose(a.Slice(hi, n, lo, hi), a.Slice(lo, hi, hi, n))
	}
	return true
}

// factoriseByColumns goes down each column, whose elements do not wait for one another.
func factoriseByColumns(a vec.Matrix) bool {
	for j := range a.Rows {
		top := a.Row(j)
		pivot := remainder(top[:j+1], top)
		if !(pivot > 0) || math.IsInf(pivot, 1) {
			return false
		}
		top[j] = math.Sqrt(pivot)
		for i := j + 1; i < a.Rows; i++ {
			row := a.Data[i*a.Stride:][:j+1]
			row[j] = remainder(row, top) / top[j]
		}
	}
	return true
}

// remainder returns the last element of x less the dot product of the others with y.
func remainder(x, y []float64) float64 {
	last := len(x) - 1
	if last >= leaf {
		return x[last] - vec.Dot(x[:last], y)
	}
	r := x[last]
	for k, v := range y[:last] {
		r -= float64(x[k] * v)
	}
	return r
}

// LogDet returns log det A.
func (c Cholesky) LogDet() float64 { return 2 * LogDetTriangular(c.L) }

// Solve replaces b by A⁻¹·b.
func (c Cholesky) Solve(b []float64) {
	SolveLower(c.L, b)
	SolveLowerT(c.L, b)
}

// Inverse returns A⁻¹, exactly symmetric.
func (c Cholesky) Inverse() vec.Matrix {
	n := c.L.Rows
	inverse, root := vec.NewMatrix(n, n), InverseLower(c.L)
	for lo := 0; lo < n; lo += triangleBand {
		hi := min(lo+triangleBand, n)
		vec.AddGram(inverse.Slice(0, hi, 0, hi), root.Slice(lo, hi, 0, hi), nil)
	}
	return inverse
}
