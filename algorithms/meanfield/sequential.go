package meanfield

import (
	"context"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms"
)

const (
	caviCitation = "Blei, Kucukelbir and McAuliffe (2017), Variational inference: a review for statisticians"
	// sweepBudget lets plain sweeps finish at a correlation of 0.9999.
	sweepBudget = 100_000
)

// AscentClaims are the claims of a schedule that only climbs.
func AscentClaims() []algorithms.Claim {
	return []algorithms.Claim{algorithms.Monotone, algorithms.Stationary, algorithms.EscapesSaddles, algorithms.ExactELBO, algorithms.Deterministic}
}

// CAVI is coordinate ascent in a fixed order.
func CAVI() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi",
		Summary:    "coordinate ascent, one factor at a time in a fixed order",
		Citation:   caviCitation,
		Families:   Families(),
		Claims:     AscentClaims(),
		Iterations: sweepBudget,
		Start:      Starter(New, Sequential),
	}
}

// Sequential updates every block once a step, in the family's own order.
func Sequential(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	return &sequential{newAscent(q, source, s)}
}

type sequential struct{ ascent }

func (r *sequential) Step(ctx context.Context) (algorithms.Progress, error) {
	return r.step(ctx, FullSweep())
}

// CAVIRandom is coordinate ascent in an order that is shuffled before each sweep.
func CAVIRandom() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:       "cavi-random",
		Summary:    "coordinate ascent in a fresh random order each sweep",
		Citation:   "Wright (2015), Coordinate descent algorithms",
		Families:   Families(),
		Claims:     AscentClaims(),
		Iterations: sweepBudget,
		Start:      Starter(New, Random),
	}
}

// Random updates every block once a step, in a fresh random order.
func Random(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	return &shuffled{newAscent(q, source, s), source.Perm(q.Blocks())}
}

type shuffled struct {
	ascent
	order []int
}

func (r *shuffled) Step(ctx context.Context) (algorithms.Progress, error) {
	r.source.Shuffle(len(r.order), func(i, j int) { r.order[i], r.order[j] = r.order[j], r.order[i] })
	return r.step(ctx, Sweep{Order: r.order, Rate: 1, InverseTemperature: 1})
}
