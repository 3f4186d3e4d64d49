// Package catalog lists the built-in algorithms. One line here is all that a new algorithm
// needs to be benchmarked, verified and reported.
package catalog

import (
	"github.com/vibench/vibench/algorithms"
)

// Algorithms returns the built-in algorithms, in the order in which they are listed.
func Algorithms() []algorithms.Algorithm {
	return []algorithms.Algorithm{
		// Mean field.

		// Gradient methods.

		// Baselines.
	}
}
