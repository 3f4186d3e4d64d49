package truth

import (
	"context"
	"math"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/model"
)

// funnelJudge has no Optimum: the best factor for z₀ is not normal, and has no closed form.
type funnelJudge struct{ *model.Funnel }

func (f funnelJudge) posterior(context.Context, Options) (*Posterior, error) {
	// The others are a scale mixture of normals, with variance E exp z₀.
	var others normalMixture
	step := max(1e-2, min(0.25, 0.5/f.Scale))
	for t := -7.0; t <= 7+min(f.Scale, 10); t += step {
		others.add(math.Exp(-t*t/2), 0, math.Exp(f.Scale*t/2))
	}
	law, sd := others.law(), special.Exp(f.Scale*f.Scale/4)

	p := &Posterior{LogZ: normalised, Summary: Summary{Variables: make([]Marginal, f.Dimension)}}
	for i, v := range f.Variables() {
		p.Variables[i] = Marginal{Variable: v, SD: sd, Law: law}
	}
	p.Variables[0] = marginalOf(p.Variables[0].Variable, dist.Normal{SD: f.Scale})
	p.Projection = matchedNormals(normalsOf(p.Variables))
	return p, nil
}

func (f funnelJudge) expected(_ context.Context, q *part, _ Options) (dist.Estimate, error) {
	var sum terms
	sum.add(q.meanLogNormal(0, 0, f.Scale))
	if f.Dimension > 1 {
		logPrecision, mean := q.tilt(0, -1)
		var squares special.Sum
		for i := 1; i < f.Dimension; i++ {
			squares.Add(mean[i]*mean[i] + q.variance[i])
		}
		sum.add(-float64(f.Dimension-1)*(q.mean[0]+special.Log2Pi)/2, -timesExp(squares.Value(), logPrecision)/2)
	}
	return sum.estimate(), nil
}
