package auto

import (
	"cmp"
	"context"
	"slices"

	"github.com/vibench/vibench/algorithms/meanfield"
)

const (
	// climbLimit bounds the steps that one candidate is given.
	climbLimit = 200
	// genericEffort, over the number of parameters, is the number of random starts.
	genericEffort = 100_000
	mostStarts    = 16
)

// planGeneric knows nothing of the family: it climbs, anneals, races random starts, and
// perturbs the winner.
func planGeneric(r *search) []proposal {
	starts := min(mostStarts, genericEffort/max(1, len(r.best), r.q.Blocks()))
	proposals := []proposal{r.climb}
	if starts > 0 {
		proposals = append(proposals, r.anneal, r.race(starts))
	}
	return append(proposals, slices.Repeat([]proposal{r.perturb}, starts/4)...)
}

// climb goes to the optimum above q.
func (r *search) climb(ctx context.Context) error {
	return r.follow(ctx, meanfield.Accelerated, climbLimit)
}

// anneal cools a random start.
func (r *search) anneal(ctx context.Context) error {
	r.q.Restart(r.source)
	return r.follow(ctx, meanfield.Annealed, climbLimit)
}

// perturb climbs from a point between the best q and a random one.
func (r *search) perturb(ctx context.Context) error {
	r.q.Restart(r.source)
	meanfield.Blend(r.q, r.best, r.source.Float64())
	return r.climb(ctx)
}

// race prunes random starts by successive halving (Jamieson and Talwalkar 2016): each round
// gives the better half twice as many sweeps.
func (r *search) race(starts int) proposal {
	type runner struct {
		parameters []float64
		elbo       float64
	}
	const firstRound = 4
	return func(ctx context.Context) error {
		field := make([]runner, starts)
		for sweeps := firstRound; sweeps == firstRound || len(field) > 1; sweeps *= 2 {
			for i := range field {
				if sweeps == firstRound {
					r.q.Restart(r.source)
				} else {
					r.q.SetParameters(field[i].parameters)
				}
				if err := r.sweep(ctx, sweeps); err != nil {
					return err
				}
				field[i] = runner{r.q.Parameters(field[i].parameters[:0]), r.evaluate()}
			}
			slices.SortStableFunc(field, func(a, b runner) int { return cmp.Compare(b.elbo, a.elbo) })
			field = field[:(len(field)+1)/2]
		}
		r.q.SetParameters(field[0].parameters)
		return r.climb(ctx)
	}
}
