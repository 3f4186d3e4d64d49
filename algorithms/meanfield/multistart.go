package meanfield

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/dist"
)

var startsOption = algorithms.Option{
	Name: "starts", Summary: "the number of starts: the default one, then random ones",
	Default: 10, Min: 1, Max: 1e6,
}

// MultiStartOptions lists the options that MultiStart reads.
func MultiStartOptions() []algorithms.Option {
	return []algorithms.Option{startsOption}
}

// MultiStart runs Sequential from one start after another, a sweep a step, and shows the best
// q so far. Half of the budget is shared among the starts, and the rest is kept for the winner.
func MultiStart(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	starts := int(startsOption.In(s))
	return &multiStart{ascent: newAscent(q, source, s), waiting: starts - 1, allowance: max(1, s.MaxIterations/2/starts)}
}

type multiStart struct {
	ascent
	waiting           int // starts not yet begun, or −1 once the winner has been taken up again
	sweeps, allowance int
	best              *finisher
}

// finisher is where a start ended.
type finisher struct {
	parameters []float64
	q          dist.Distribution
	elbo       float64
}

func (r *multiStart) Step(ctx context.Context) (algorithms.Progress, error) {
	progress, err := r.step(ctx, FullSweep())
	r.sweeps++
	if err != nil || r.waiting < 0 || !progress.Ended() && r.sweeps < r.allowance {
		return progress, err
	}
	elbo := r.q.ELBO()
	progress.Work++
	leads := r.best == nil || elbo > r.best.elbo
	r.waiting--
	switch {
	case r.waiting < 0 && leads:
		r.best = nil
		return progress, nil
	case r.waiting < 0:
		r.q.SetParameters(r.best.parameters)
		r.best = nil
	default:
		if leads {
			r.best = &finisher{r.q.Parameters(nil), r.q.Approximation(), elbo}
		}
		r.q.Restart(r.source)
	}
	r.sweeps = 0
	r.monitor.Reset()
	return algorithms.Progress{Work: progress.Work}, nil
}

func (r *multiStart) Approximation() dist.Distribution {
	if r.best != nil && r.best.elbo >= r.q.ELBO() {
		return r.best.q
	}
	return r.q.Approximation()
}

func (r *multiStart) ELBO() float64 {
	if r.best != nil {
		return math.Max(r.best.elbo, r.q.ELBO())
	}
	return r.q.ELBO()
}
