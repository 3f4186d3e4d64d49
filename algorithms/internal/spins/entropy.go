package spins

import "math"

// Both sums here rest on log 2cosh θ = |θ| + log 2 − log(1 + |tanh θ|), which turns a sum of
// logarithms over a batch into one logarithm of a product that is at most 2^BatchSize.

// Entropy is the entropy of at most BatchSize spins with natural parameters θ and means m.
func Entropy(theta, m []float64) float64 {
	sum, product := 0.0, 1.0
	for i, t := range theta {
		size := math.Abs(m[i])
		sum += math.Abs(t) * (1 - size)
		product *= (1 + size) / 2
	}
	return sum - math.Log(product)
}

// smallKL is where the exact form's rounding error overtakes the error of the symmetric one.
const smallKL = 1e-11

// KL is Σ KL(q_i‖t_i) over at most BatchSize spins, where q has natural parameters θ and means
// m, and t has φ and target.
//
// For q near t it is half of KL(q‖t) + KL(t‖q) = (φ − θ)·(target − m), which does not cancel.
func KL(theta, m, phi, target []float64) float64 {
	m, phi, target = m[:len(theta)], phi[:len(theta)], target[:len(theta)]
	var symmetric float64
	for i := 0; i < len(theta) && symmetric <= 2*smallKL; i++ {
		symmetric += (phi[i] - theta[i]) * (target[i] - m[i])
	}
	if symmetric <= 2*smallKL {
		return max(0, symmetric/2)
	}
	sum, before, after := 0.0, 1.0, 1.0
	for i, t := range theta {
		sum += (math.Abs(phi[i]) - m[i]*phi[i]) - (math.Abs(t) - m[i]*t)
		before *= 1 + math.Abs(m[i])
		after *= 1 + math.Abs(target[i])
	}
	return max(0, sum+math.Log(before/after))
}
