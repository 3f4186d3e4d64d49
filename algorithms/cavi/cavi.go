// Package cavi is coordinate ascent on the built-in families, with one algorithm for each of
// the schedules of package meanfield.
package cavi

import (
	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/meanfield"
)

const (
	citation = "Blei, Kucukelbir and McAuliffe (2017), Variational inference: a review for statisticians"
	// sweepBudget lets plain sweeps finish at a correlation of 0.9999.
	sweepBudget = 100_000
)

// CAVI is coordinate ascent in a fixed order.
func CAVI() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi",
		Summary:    "coordinate ascent, one factor at a time in a fixed order",
		Citation:   citation,
		Families:   Families(),
		Claims:     meanfield.AscentClaims(),
		Iterations: sweepBudget,
		Start:      meanfield.Starter(NewCoordinates, meanfield.Sequential),
	}
}

// Random is coordinate ascent in an order that is shuffled before each sweep.
func Random() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-random",
		Summary:    "coordinate ascent in a fresh random order each sweep",
		Citation:   "Wright (2015), Coordinate descent algorithms",
		Families:   Families(),
		Claims:     meanfield.AscentClaims(),
		Iterations: sweepBudget,
		Start:      meanfield.Starter(NewCoordinates, meanfield.Random),
	}
}

// Parallel updates all factors at once from the same q. Each update ignores the others,
// so the ELBO can fall.
func Parallel() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-parallel",
		Summary:    "damped simultaneous updates of all factors; not monotone",
		Citation:   "Baqué, Bagautdinov, Fleuret and Fua (2016), Principled parallel mean-field inference for discrete random fields",
		Families:   Families(),
		Claims:     []algorithms.Claim{algorithms.Stationary, algorithms.ExactELBO, algorithms.Deterministic},
		Iterations: sweepBudget,
		Options:    meanfield.ParallelOptions(),
		Start:      meanfield.Starter(NewCoordinates, meanfield.Parallel),
	}
}

// Accelerated extrapolates from the latest sweeps, and keeps the result only if it is no worse.
func Accelerated() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:     "cavi-accelerated",
		Summary:  "coordinate ascent with Anderson extrapolation, guarded so that the ELBO never falls",
		Citation: "Walker and Ni (2011), Anderson acceleration for fixed-point iterations",
		Families: Families(),
		// Extrapolation is drawn to saddles, and only a Nudger is tested for them.
		Claims: []algorithms.Claim{algorithms.Monotone, algorithms.Stationary, algorithms.ExactELBO, algorithms.Deterministic},
		Start:  meanfield.Starter(NewCoordinates, meanfield.Accelerated),
	}
}

// Annealed follows the optimum of a flattened posterior as it sharpens into the real one.
func Annealed() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-annealed",
		Summary:    "coordinate ascent while the temperature falls to 1; not monotone",
		Citation:   "Katahira, Watanabe and Okada (2008), Deterministic annealing variant of variational Bayes method",
		Families:   Families(),
		Claims:     []algorithms.Claim{algorithms.Stationary, algorithms.ExactELBO, algorithms.Deterministic},
		Iterations: sweepBudget,
		Options:    meanfield.AnnealedOptions(),
		Start:      meanfield.Starter(NewCoordinates, meanfield.Annealed),
	}
}

// MultiStart keeps the best of several runs of coordinate ascent.
func MultiStart() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-multistart",
		Summary:    "the best of several runs of coordinate ascent from random starts",
		Citation:   citation,
		Families:   Families(),
		Claims:     meanfield.AscentClaims(),
		Iterations: 2 * sweepBudget,
		Options:    meanfield.MultiStartOptions(),
		Start:      meanfield.Starter(NewCoordinates, meanfield.MultiStart),
	}
}

// Factorized is coordinate ascent on a linear regression with one factor a coefficient.
func Factorized() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-factorized",
		Summary:    "coordinate ascent with one normal a coefficient, where cavi has one for all",
		Citation:   citation,
		Families:   []string{"linear_regression"},
		Claims:     meanfield.AscentClaims(),
		Iterations: sweepBudget,
		Start:      meanfield.Starter(NewFactorized, meanfield.Sequential),
	}
}
