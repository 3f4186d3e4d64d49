package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/vibench/vibench/internal/vec"
)

func normalMatrix(rows, cols int) vec.Matrix {
	r := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	a := vec.NewMatrix(rows, cols)
	for i := range a.Data {
		a.Data[i] = r.NormFloat64()
	}
	return a
}

func positiveDefinite(n int) vec.Matrix {
	a := Identity(n)
	vec.AddGram(a, normalMatrix(2*n, n), nil)
	return a
}

func product(a, b mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Mul(a, b)
	return &p
}

func wantEqual(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	if !mat.EqualApprox(got, want, 1e-11) {
		rows, cols := want.Dims()
		t.Errorf("%s is wrong at %d×%d", what, rows, cols)
	}
}

func TestCholesky(t *testing.T) {
	for _, n := range []int{1, 2, 5, 24, 25, 150, 257} {
		a := positiveDefinite(n)
		lower := a.Clone()
		for i := range n {
			vec.Fill(lower.Row(i)[i+1:], math.NaN())
		}
		c, ok := NewCholesky(lower)
		if !ok {
			t.Fatalf("order %d is refused", n)
		}
		wantEqual(t, "L·Lᵀ", product(Dense(c.L), Dense(c.L).T()), Dense(a))
		wantEqual(t, "A·A⁻¹", product(Dense(a), Dense(c.Inverse())), Dense(Identity(n)))
		if want, _ := mat.LogDet(Dense(a)); !(math.Abs(c.LogDet()/want-1) < 1e-13) {
			t.Errorf("log det at order %d is %v, want %v", n, c.LogDet(), want)
		}
		x, column := normalMatrix(n, 7), normalMatrix(n, 1)
		SolveLowerMatrix(c.L, x)
		c.Solve(column.Data)
		wantEqual(t, "L·L⁻¹B", product(Dense(c.L), Dense(x)), Dense(normalMatrix(n, 7)))
		wantEqual(t, "A·A⁻¹b", product(Dense(a), Dense(column)), Dense(normalMatrix(n, 1)))
	}
}

func TestCholeskyRefuses(t *testing.T) {
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		for _, i := range []int{0, 39} {
			a := Identity(40)
			a.Set(i, i, bad)
			if _, ok := NewCholesky(a); ok {
				t.Errorf("%v at [%d][%[2]d] is accepted", bad, i)
			}
		}
	}
}

func TestLogDetStaysInRange(t *testing.T) {
	for _, v := range []float64{5e-324, 0.75, 1.25, 0x1p1023} {
		const n = 3000
		diagonal := vec.Matrix{Rows: n, Cols: n, Data: make([]float64, n)} // every row is this one
		vec.Fill(diagonal.Data, v)
		if got, want := LogDetTriangular(diagonal), n*math.Log2(v)*math.Ln2; !(math.Abs(got/want-1) < 1e-14) {
			t.Errorf("diagonal of %v: got %v, want %v", v, got, want)
		}
	}
}

func TestQR(t *testing.T) {
	for _, shape := range [][2]int{{1, 1}, {3, 6}, {6, 6}, {700, 13}} {
		for _, scale := range []float64{1, 1e-200, 1e200} {
			a := normalMatrix(shape[0], shape[1])
			for i := range a.Rows {
				a.Set(i, a.Cols/2, a.At(i, 0)) // loses rank
			}
			want := product(Dense(a).T(), Dense(a))
			vec.Scale(a.Data, scale, a.Data)
			r := QR(a)
			vec.DivBy(r.Data, r.Data, scale)
			wantEqual(t, fmt.Sprint("RᵀR at scale ", scale), product(Dense(r).T(), Dense(r)), want)
			for i, row := range ToRows(r) {
				if row[i] < 0 || Norm(row[:i]) != 0 {
					t.Errorf("row %d of R is %v", i, row)
				}
			}
		}
	}
}

// Läuchli's matrix has AᵀA singular in floating point, yet R₂₂ = √2·ε.
func TestQRDoesNotSquareTheCondition(t *testing.T) {
	const epsilon = 1e-10
	r := QR(FromRows([][]float64{{1, 1}, {epsilon, 0}, {0, epsilon}}))
	if got := r.At(1, 1); !(math.Abs(got/(math.Sqrt2*epsilon)-1) < 1e-9) {
		t.Errorf("R₂₂ is %v", got)
	}
}

func BenchmarkCholesky(b *testing.B) {
	for _, n := range []int{2, 16, 50, 200, 1000} {
		a := positiveDefinite(n)
		b.Run(fmt.Sprint("factorise/", n), func(b *testing.B) {
			for b.Loop() {
				NewCholesky(a)
			}
		})
		b.Run(fmt.Sprint("lapack64/", n), func(b *testing.B) {
			for b.Loop() {
				lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: a.Clone().Data})
			}
		})
		c, _ := NewCholesky(a)
		b.Run(fmt.Sprint("invert/", n), func(b *testing.B) {
			for b.Loop() {
				c.Inverse()
			}
		})
	}
}

func BenchmarkQR(b *testing.B) {
	for _, shape := range [][2]int{{100000, 20}, {2000, 200}} {
		a := normalMatrix(shape[0], shape[1])
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			for b.Loop() {
				QR(a)
			}
		})
		tau, work := make([]float64, a.Cols), make([]float64, 64*a.Cols)
		b.Run(fmt.Sprint("lapack64/", shape), func(b *testing.B) {
			for b.Loop() {
				lapack64.Geqrf(blas64.General(a.Clone()), tau, work, len(work))
			}
		})
	}
}
