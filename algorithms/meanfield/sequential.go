package meanfield

import (
	"context"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms"
)

// AscentClaims are the claims of a schedule that only climbs.
func AscentClaims() []algorithms.Claim {
	return []algorithms.Claim{algorithms.Monotone, algorithms.Stationary, algorithms.EscapesSaddles, algorithms.ExactELBO, algorithms.Deterministic}
}

// Sequential updates every block once a step, in the family's own order.
func Sequential(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	return &sequential{newAscent(q, source, s)}
}

type sequential struct{ ascent }

func (r *sequential) Step(ctx context.Context) (algorithms.Progress, error) {
	return r.step(ctx, FullSweep())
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
