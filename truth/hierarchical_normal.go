package truth

import (
	"context"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// The positions of the hierarchical model's variables.
const (
	atMu = iota
	atTau
	atTheta
)

// hierarchicalJudge integrates μ and θ exactly: given τ, y_j ~ N(μ, σ_j² + τ²).
type hierarchicalJudge struct{ *model.HierarchicalNormal }

func (h hierarchicalJudge) tauPrior() model.ScalePrior {
	return model.ScalePrior{Type: model.HalfCauchy, Scale: h.Prior.TauScale}
}

// pooling is the posterior of μ given τ.
type pooling struct {
	// y is measured from origin, so that a common offset does not cancel.
	origin float64
	y      []float64
	// weights are 1/(σ_j² + τ²), and residuals are y_j − E μ.
	weights, residuals []float64
	mu, precision      float64
}

func (h hierarchicalJudge) pool(p *pooling, tau float64) {
	for j, sigma := range h.Sigma {
		p.weights[j] = 1 / (sigma*sigma + tau*tau)
	}
	prior := 1 / h.Prior.MuSD / h.Prior.MuSD
	total, pull := vec.Sum(p.weights), vec.Dot(p.weights, p.y)
	p.precision = prior + total
	p.mu = (pull + total*p.origin) / p.precision
	vec.Shift(p.residuals, (prior*p.origin-pull)/p.precision, p.y)
}

func (h hierarchicalJudge) posterior(ctx context.Context, _ Options) (*Posterior, error) {
	n := len(h.Y)
	p := &pooling{y: make([]float64, n), weights: make([]float64, n), residuals: make([]float64, n)}
	p.origin = h.Y[slices.Index(h.Sigma, slices.Min(h.Sigma))]
	vec.Shift(p.y, -p.origin, h.Y)
	scratch := make([]float64, n)
	mixture := scaleMixture{
		logJoint: func(u float64) float64 {
			h.pool(p, math.Exp(u))
			vec.Log(scratch, p.weights)
			logDet := vec.Sum(scratch) - math.Log(p.precision) - 2*math.Log(h.Prior.MuSD)
			vec.Mul(scratch, p.weights, p.residuals)
			z := p.mu / h.Prior.MuSD
			prior, _, _ := h.tauPrior().AtLog(u)
			return prior + u + (logDet-vec.Dot(scratch, p.residuals)-z*z-float64(n)*special.Log2Pi)/2
		},
		// The others are μ, then θ, then what a non-centred q covers in place of θ.
		conditional: func(u float64, mean, variance []float64) {
			tau := math.Exp(u)
			h.pool(p, tau)
			mean[0], variance[0] = p.mu, 1/p.precision
			for j, w := range p.weights {
				pooled, own := h.Sigma[j]*h.Sigma[j]*w, tau*tau*w // the shares of μ and y_j in θ_j
				mean[1+j], variance[1+j] = own*h.Y[j]+pooled*p.mu, pooled*(tau*tau+pooled/p.precision)
				if !h.Centered {
					mean[1+n+j], variance[1+n+j] = tau*w*p.residuals[j], pooled+own*w/p.precision
				}
			}
		},
		others: 1 + n,
		lo:     math.Log(min(h.Prior.TauScale, slices.Min(h.Sigma))) - math.Log(float64(n))/2 - 2,
		hi:     math.Log(max(h.Prior.TauScale, h.Prior.MuSD, slices.Max(h.Sigma), slices.Max(h.Y), -slices.Min(h.Y))) + 3,
		order:  orderOfTail(float64(n + 1)), // The density of τ falls as τ^−(n+2).
	}
	if !h.Centered {
		mixture.others += n
	}
	solved, err := mixture.solve(ctx)
	if err != nil {
		return nil, err
	}
	solved.logZ.Method = "quadrature over tau"
	covered := normalsOf(solved.others)
	return &Posterior{
		LogZ:       solved.logZ,
		Summary:    named(slices.Concat(solved.others[:1], []Marginal{solved.scale}, solved.others[1:1+n]), h.Variables()),
		Projection: matchedNormals(slices.Concat(covered[:1], []dist.Normal{solved.logScale}, covered[len(covered)-n:])),
	}, nil
}

func (h hierarchicalJudge) expected(_ context.Context, q *part, _ Options) (dist.Estimate, error) {
	var sum terms
	sum.add(q.meanLogNormal(atMu, 0, h.Prior.MuSD))
	if h.Centered {
		logPrecision, mean := q.tilt(atTau, -2)
		spread := 0.0
		for j, y := range h.Y {
			sum.add(q.meanLogNormal(atTheta+j, y, h.Sigma[j]))
			shift := mean[atTheta+j] - mean[atMu]
			spread += shift*shift + q.contrastVariance(atTheta+j, 1, atMu)
		}
		sum.add(-float64(len(h.Y))*(q.mean[atTau]+special.Log2Pi/2), -timesExp(spread, logPrecision)/2)
	} else {
		theta := restoredMoments(q)
		for j, y := range h.Y {
			mean, variance := theta(atTheta + j)
			if math.IsNaN(variance) {
				mean, variance = y, math.Inf(1)
			}
			sum.add(q.meanLogNormal(atTheta+j, 0, 1), meanLogNormal(mean-y, variance, h.Sigma[j]))
		}
	}
	if !sum.hopeless {
		sum.include(q.meanLogScalePrior(atTau, h.tauPrior()))
	}
	return sum.estimate(), nil
}

// restoredMoments gives the moments of θ = μ + τη, or NaN for one that does not exist. Weighting
// by τ shifts each mean by its covariance with log τ, and weighting by τ² by twice that.
func restoredMoments(q *part) func(at int) (mean, variance float64) {
	b := q.scalar(atTau)
	law := b.law
	if !b.natural {
		law = exponentiate(law)
	}
	tau, tauVariance := law.Moments()
	mu, _ := q.scalar(atMu).law.Moments()
	return func(at int) (mean, variance float64) {
		eta, _ := q.scalar(at).law.Moments()
		shift := q.covariance(at, atTau)
		once, twice := eta+shift, eta+2*shift
		variance = q.contrastVariance(atMu, -tau, at) + tauVariance*(q.variance[at]+twice*twice) +
			tau*tau*shift*(once+twice) + 2*tau*once*q.covariance(atMu, atTau)
		if math.IsInf(q.variance[atMu]+q.variance[at], 1) {
			variance = math.NaN()
		}
		return mu + tau*once, variance
	}
}

func (h hierarchicalJudge) restoreDraw(x []float64) {
	for j := atTheta; j < len(x) && !h.Centered; j++ {
		x[j] = x[atMu] + x[atTau]*x[j]
	}
}

func (h hierarchicalJudge) restoreMarginals(q *part, marginals []Marginal) {
	if h.Centered {
		return
	}
	theta, logTau := restoredMoments(q), q.scalar(atTau).rule(48)
	for at := atTheta; at < len(marginals); at++ {
		mean, variance := theta(at)
		marginals[at].Mean, marginals[at].SD, marginals[at].Law = mean, math.Sqrt(variance), nil
		if !q.owner[atMu].normal() || !q.owner[at].normal() || len(marginals) > maxLaws {
			continue
		}
		// Given τ, θ is normal.
		var law normalMixture
		for k, u := range logTau.Nodes {
			tau := math.Exp(u)
			mean, variance := q.mean[atMu]+tau*q.mean[at], q.contrastVariance(atMu, -tau, at)
			if link := q.covariance(atMu, atTau) + tau*q.covariance(at, atTau); link != 0 {
				slope := link / q.variance[atTau]
				mean, variance = mean+slope*(u-q.mean[atTau]), variance-slope*link
			}
			law.add(logTau.Weights[k], mean, math.Sqrt(variance))
		}
		marginals[at].Law = law.law()
	}
}
