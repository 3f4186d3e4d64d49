// Package dist holds the distributions that pass between algorithms and the judge.
//
// A distribution is a plain value whose fields are its JSON keys. Logarithms are natural,
// Gamma is shape and rate, and matrices are slices of rows. No method changes its receiver,
// and every method but Validate assumes that Validate has passed.
package dist

import "math/rand/v2"

// Distribution is any of this package's types.
type Distribution interface {
	// Type is the JSON "type".
	Type() string
	// Dimension is the number of scalars in one draw.
	Dimension() int
	// Validate names the first parameter that is out of range.
	Validate() error
	// Entropy is −E log q, or NaN if it has no closed form.
	Entropy() float64
}

// Scalar is a distribution over one number. A discrete one has whole numbers as states.
type Scalar interface {
	Distribution
	// LogProb is the log of the density, or of the mass if the distribution is discrete.
	LogProb(x float64) float64
	// Moments gives NaN for a moment that does not exist.
	Moments() (mean, variance float64)
	CDF(x float64) float64
	Quantile(p float64) float64
	Support() (lo, hi float64)
	Rand(*rand.Rand) float64
}

// Joint evaluates and samples a distribution as a vector, with any factorisation done once.
// It holds scratch space, so each goroutine prepares its own.
type Joint interface {
	LogProb(x []float64) float64
	Rand(source *rand.Rand, dst []float64)
}
