package meanfield

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/internal/convergence"
)

var (
	rateOption = algorithms.Option{
		Name: "rate", Summary: "the share of the way to its target that a factor moves",
		Default: 0.5, Min: 1e-6, Max: 1,
	}
	backoffOption = algorithms.Option{
		Name: "backoff", Summary: "halve the rate when the ELBO falls or q cycles; without this a run can oscillate or diverge",
		Default: 1, Min: 0, Max: 1,
	}
)

// ParallelOptions lists the options that Parallel reads.
func ParallelOptions() []algorithms.Option {
	return []algorithms.Option{rateOption, backoffOption}
}

// Parallel moves all blocks part of the way to targets taken from the same q. A run that
// falls into a cycle stops, and does not claim convergence.
func Parallel(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	return &simultaneous{
		ascent: newAscent(q, source, s), rate: rateOption.In(s), backoff: backoffOption.In(s) != 0,
		gain: math.Inf(1), elbo: math.Inf(-1),
	}
}

type simultaneous struct {
	ascent
	rate       float64
	backoff    bool
	gain, elbo float64 // after the last sweep; the ELBO is −∞ if it was not needed
}

// overshoot is the ratio of successive gains above which the ELBO is watched for a fall.
const overshoot = 0.9

func (r *simultaneous) Step(ctx context.Context) (algorithms.Progress, error) {
	if err := ctx.Err(); err != nil {
		return algorithms.Progress{}, err
	}
	gain, work := r.q.Update(Sweep{Rate: r.rate, InverseTemperature: 1, Simultaneous: true}), 1.0
	elbo := math.Inf(-1)
	if r.backoff && (gain > overshoot*r.gain || !math.IsInf(r.elbo, -1)) {
		elbo = r.q.ELBO()
		work++
		if elbo < r.elbo-r.monitor.Tolerance-convergence.Roundoff(elbo) {
			r.slow()
		}
	}
	r.gain, r.elbo = gain, elbo
	progress, err := r.judge(gain, work)
	if progress.Stopped && r.backoff && r.rate > rateOption.Min {
		progress.Stopped = false
		r.slow()
	}
	return progress, err
}

func (r *simultaneous) slow() {
	r.rate = max(r.rate/2, rateOption.Min)
	r.monitor.Reset()
}
