package truth

import (
	"context"
	"math"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/model"
)

type bananaJudge struct{ *model.Banana }

func (b bananaJudge) posterior(context.Context, Options) (*Posterior, error) {
	// z₁ = bend·(t² − 1) + noise for t standard normal. Its law needs nodes in t so close that
	// neighbouring components overlap.
	bend := b.Curvature * b.Scale * b.Scale
	var second normalMixture
	if step := 0.25 / max(1, 2*math.Abs(bend)); step > 1e-3 {
		for t := step / 2; t < 7; t += step {
			second.add(math.Exp(-t*t/2), bend*(t*t-1), 1)
		}
	}
	variables := b.Variables()
	marginals := []Marginal{
		marginalOf(variables[0], dist.Normal{SD: b.Scale}),
		{Variable: variables[1], SD: math.Hypot(1, math.Sqrt2*bend), Law: second.law()},
	}
	return &Posterior{LogZ: normalised, Summary: Summary{Variables: marginals}, Projection: matchedNormals(normalsOf(marginals))}, nil
}

func (b bananaJudge) expected(_ context.Context, q *part, _ Options) (dist.Estimate, error) {
	var sum terms
	sum.add(q.meanLogNormal(0, 0, b.Scale))
	if sum.hopeless {
		return sum.estimate(), nil
	}
	// With z₀ = m + x, the residual z₁ − c·(z₀² − s²) varies as (z₁ − 2cm·x) − c·x².
	c, m, v := b.Curvature, q.mean[0], q.variance[0]
	residual := q.mean[1] - c*((m-b.Scale)*(m+b.Scale)+v)
	sum.add(meanLogNormal(residual, q.contrastVariance(1, 2*c*m, 0), 1))
	// What is left of its variance is c²·(Var x² + 4m·E x³).
	sum.include(quarticExcess(q.scalar(0), m, v).Times(-c * c / 2))
	return sum.estimate(), nil
}

// quarticExcess is E[x⁴ + 4m·x³] − v² for x = u − m, where u has mean m and variance v.
func quarticExcess(u *block, m, v float64) dist.Estimate {
	switch law := u.source.(type) {
	case dist.Normal:
		return dist.Rounded(2*v*v, 0)
	case dist.Laplace:
		return dist.Rounded(5*v*v, 0)
	case dist.StudentT:
		return dist.Rounded((2+6/max(0, law.DF-4))*v*v, 0)
	}
	if left, right := dist.Tails(u.law); !left.HasMoment(4) || !right.HasMoment(4) {
		return dist.Rounded(math.Inf(1), 0)
	}
	return u.expect(func(z float64) float64 {
		x := z - m
		return x*x*x*(x+4*m) - v*v
	})
}
