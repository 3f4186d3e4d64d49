package catalog

import (
	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/kl"
)

// KLMethods returns the built-in ways to compute a KL divergence, from the most exact.
func KLMethods() []algorithms.KLMethod {
	return []algorithms.KLMethod{
		kl.ClosedForm(),
		kl.Quadrature(),
		kl.MonteCarlo(),
		kl.MonteCarloNonNegative(),
		kl.QuasiMonteCarlo(),
		kl.NearestNeighbor(),
		kl.MixtureVariational(),
		kl.MixtureUpperBound(),
		kl.Gonum(),
	}
}
