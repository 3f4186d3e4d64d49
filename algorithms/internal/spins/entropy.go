package spins

import "math"

// Entropy is that of at most BatchSize spins with natural parameters θ and means m.
//
// Since log 2cosh θ = |θ| − log((1 + |m|)/2), the batch needs one logarithm, of a product that
// is at least 2^−BatchSize.
func Entropy(theta, m []float64) float64 {
	sum, product := 0.0, 1.0
	for i, t := range theta {
		size := math.Abs(m[i])
		sum += math.Abs(t) * (1 - size)
		product *= (1 + size) / 2
	}
	return sum - math.Log(product)
}
