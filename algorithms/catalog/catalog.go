// Package catalog lists the built-in algorithms. One line here is all that a new algorithm
// needs to be benchmarked, verified and reported.
package catalog

import (
	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/auto"
	"github.com/vibench/vibench/algorithms/bp"
	"github.com/vibench/vibench/algorithms/freeform"
	"github.com/vibench/vibench/algorithms/gradient"
	"github.com/vibench/vibench/algorithms/meanfield"
)

// Algorithms returns the built-in algorithms, in the order in which they are listed.
func Algorithms() []algorithms.Algorithm {
	return []algorithms.Algorithm{
		// Mean field.
		auto.Auto(),
		meanfield.CAVI(),
		meanfield.CAVIRandom(),
		meanfield.CAVIParallel(),
		meanfield.CAVIAccelerated(),
		meanfield.CAVIAnnealed(),
		meanfield.CAVIMultiStart(),
		meanfield.Tree(),
		meanfield.JaakkolaJordan(),
		freeform.Freeform(),
		meanfield.CAVIFactorized(),
		meanfield.SVI(),

		// Gradient methods.
		gradient.ADVI(),
		gradient.ADVISTL(),
		gradient.ADVIFullRank(),
		gradient.BBVI(),
		gradient.DADVI(),
		gradient.NGVI(),

		// Baselines.
		gradient.Laplace(),
		bp.BP(),
	}
}
