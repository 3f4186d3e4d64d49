package linalg

import (
	"math"
	"testing"
)

func TestAddRowKeepsDigitsUnderAHugeRow(t *testing.T) {
	// I + v·vᵀ for v = (s, s) has determinant 1 + 2s², and a last pivot that tends to 2.
	const s = 1e12
	r := Identity(2)
	if got, want := AddRow(r, []float64{s, s}), math.Log(2*s*s); math.Abs(got-want) > 1e-13 {
		t.Errorf("log det rose by %v, want %v", got, want)
	}
	if got := r.At(1, 1); math.Abs(got-math.Sqrt2) > 1e-15 {
		t.Errorf("the last pivot is %v, want √2", got)
	}
}
