// Package vec holds the vector kernels that inner loops are made of.
//
// The slices of one call have one length. A destination may be one of the sources, but must not
// overlap one otherwise. Nothing here starts a thread.
package vec

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// Dot returns Σ x·y.
func Dot(x, y []float64) float64 { return floats.Dot(x, y) }

// Sum returns Σ x.
func Sum(x []float64) float64 { return floats.Sum(x) }

// Max returns the largest element that is not NaN, or −Inf if there is none.
func Max(x []float64) float64 {
	m := math.Inf(-1)
	for _, v := range x {
		if v > m {
			m = v
		}
	}
	return m
}

// Axpy adds a·x to y.
func Axpy(y []float64, a float64, x []float64) { floats.AddScaled(y, a, x) }

// Scale sets dst = a·x.
func Scale(dst []float64, a float64, x []float64) { floats.ScaleTo(dst, a, x) }

// Shift sets dst = a + x.
func Shift(dst []float64, a float64, x []float64) {
	apply(dst, x, func(v float64) float64 { return a + v })
}

// Add sets dst = x + y.
func Add(dst, x, y []float64) { floats.AddTo(dst, x, y) }

// Sub sets dst = x − y.
func Sub(dst, x, y []float64) { floats.SubTo(dst, x, y) }

// Mul sets dst = x·y.
func Mul(dst, x, y []float64) { floats.MulTo(dst, x, y) }

// Div sets dst = x/y.
func Div(dst, x, y []float64) { floats.DivTo(dst, x, y) }

// MulAdd adds x·y to dst.
func MulAdd(dst, x, y []float64) {
	for i := range dst {
		dst[i] += x[i] * y[i]
	}
}

// Maximum sets dst = x where x > y, and y elsewhere.
func Maximum(dst, x, y []float64) {
	for i := range dst {
		dst[i] = max(x[i], y[i])
	}
}

// Exp sets dst = eˣ.
func Exp(dst, x []float64) { apply(dst, x, math.Exp) }

// ExpSum sets dst = exp(x + shift) and returns its sum.
func ExpSum(dst, x []float64, shift float64) float64 {
	Shift(dst, shift, x)
	Exp(dst, dst)
	return Sum(dst)
}

// Log sets dst = log x.
func Log(dst, x []float64) { apply(dst, x, math.Log) }

// DotLog returns Σ w·log x, where a term with w = 0 is 0.
func DotLog(w, x []float64) (sum float64) {
	for i, v := range w {
		if v != 0 {
			sum += v * math.Log(x[i])
		}
	}
	return sum
}

// Log1p sets dst = log(1 + x).
func Log1p(dst, x []float64) { apply(dst, x, math.Log1p) }

// Sigmoid sets dst = 1/(1 + e⁻ˣ).
func Sigmoid(dst, x []float64) {
	apply(dst, x, func(v float64) float64 { return 1 / (1 + math.Exp(-v)) })
}

// Softplus sets dst = log(1 + eˣ).
func Softplus(dst, x []float64) {
	apply(dst, x, func(v float64) float64 { return max(v, 0) + math.Log1p(math.Exp(-math.Abs(v))) })
}

// SoftplusSigmoid sets softplus = log(1 + eˣ) and its derivative sigmoid = 1/(1 + e⁻ˣ), from one exponential.
func SoftplusSigmoid(softplus, sigmoid, x []float64) {
	for i, v := range x {
		softplus[i], sigmoid[i] = max(v, 0)+math.Log1p(math.Exp(-math.Abs(v))), 1/(1+math.Exp(-v))
	}
}

// Tanh sets dst = tanh x.
func Tanh(dst, x []float64) { apply(dst, x, math.Tanh) }

// Digamma sets dst = ψ(x), for x > 0.
func Digamma(dst, x []float64) {
	apply(dst, x, func(v float64) float64 {
		s := 0.0
		for ; v < 30; v++ {
			s += 1 / v
		}
		return mathext.Digamma(v) - s
	})
}

func apply(dst, x []float64, f func(float64) float64) {
	for i := range dst {
		dst[i] = f(x[i])
	}
}

// DivBy sets dst = x/a.
func DivBy(dst, x []float64, a float64) { apply(dst, x, func(v float64) float64 { return v / a }) }
