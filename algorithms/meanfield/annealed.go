package meanfield

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms"
)

var (
	temperatureOption = algorithms.Option{
		Name: "temperature", Summary: "the temperature of the first sweep",
		Default: 10, Min: 1, Max: 1e6,
	}
	stagesOption = algorithms.Option{
		Name: "stages", Summary: "the number of sweeps over which it falls to 1",
		Default: 60, Min: 0, Max: 1e9,
	}
)

// AnnealedOptions lists the options that Annealed reads.
func AnnealedOptions() []algorithms.Option {
	return []algorithms.Option{temperatureOption, stagesOption}
}

// Annealed cools geometrically, over at most half of the budget, and then is Sequential.
func Annealed(q Coordinates, source *rand.Rand, s algorithms.Settings) Run {
	return &annealed{
		ascent: newAscent(q, source, s), start: q.Parameters(nil),
		temperature: temperatureOption.In(s), stages: min(int(stagesOption.In(s)), s.MaxIterations/2),
	}
}

type annealed struct {
	ascent
	start         []float64
	temperature   float64
	stage, stages int
}

// asymmetry is the share of the start that is blended in before each hot sweep. Heat draws q
// to the symmetric point, which turns into a saddle on cooling and would then hold it.
const asymmetry = 0.01

func (r *annealed) Step(ctx context.Context) (algorithms.Progress, error) {
	if r.stage >= r.stages {
		return r.step(ctx, FullSweep())
	}
	Blend(r.q, r.start, asymmetry)
	r.q.Update(Sweep{Rate: 1, InverseTemperature: math.Pow(r.temperature, float64(r.stage)/float64(r.stages)-1)})
	r.stage++
	return algorithms.Progress{Work: 1}, ctx.Err()
}
