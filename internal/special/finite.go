package special

import "math"

// Finite reports whether x is a number and not infinite.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// AllFinite reports whether every value is Finite.
func AllFinite(values []float64) bool {
	for _, x := range values {
		if !Finite(x) {
			return false
		}
	}
	return true
}

// IsScale reports whether x and its reciprocal are both positive normal numbers.
func IsScale(x float64) bool { return x >= smallestNormal && x <= 1/smallestNormal }
