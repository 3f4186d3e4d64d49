package truth

import (
	"context"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// sparseQ is a q over coefficients that may be exactly 0.
type sparseQ struct {
	*part
	// inclusion and exclusion sum to 1, and each keeps its accuracy when it is small.
	inclusion, exclusion []float64
	// marginalsOnly says that q has a joint mixture, of which the part keeps only the marginals.
	marginalsOnly bool
}

func (j *spikeSlabJudge) match(d dist.Distribution) (*sparseQ, error) {
	p := len(j.variables)
	if d.Dimension() != p {
		return nil, mismatch(d, j.variables)
	}
	q := &sparseQ{inclusion: make([]float64, p), exclusion: make([]float64, p)}
	blocks, err := j.blocks(d, 0, &q.marginalsOnly)
	if err != nil {
		return nil, err
	}
	q.part = newPart(choice{1, blocks}, 0, p)
	for i, b := range q.owner {
		q.inclusion[i], q.exclusion[i] = slabAndSpike(b.source)
	}
	return q, nil
}

// blocks binds a q that starts at coefficient first. A mixture becomes its marginals.
func (j *spikeSlabJudge) blocks(d dist.Distribution, first int, marginalsOnly *bool) ([]block, error) {
	var blocks []block
	for _, factor := range dist.Blocks(d) {
		switch factor := factor.(type) {
		case dist.SpikeSlab:
			blocks = append(blocks, block{first: first, source: factor, law: factor})
		case dist.Mixture:
			size := factor.Dimension()
			*marginalsOnly = *marginalsOnly || size > 1
			components := make([][]dist.Distribution, size)
			for _, component := range factor.Components {
				inner, err := j.blocks(component, first, marginalsOnly)
				if err != nil {
					return nil, err
				}
				joint := newPart(choice{1, inner}, first, size)
				for i := range components {
					components[i] = append(components[i], joint.scalar(i).source)
				}
			}
			for i := range components {
				marginal := dist.Mixture{Weights: factor.Weights, Components: components[i]}
				law, _ := dist.AsScalar(marginal)
				blocks = append(blocks, block{first: first + i, source: marginal, law: law})
			}
		default:
			b, err := newBlock(factor, j.variables[first], first)
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, b)
		}
		first += factor.Dimension()
	}
	return blocks, nil
}

// slabAndSpike gives a block's masses away from 0 and at 0.
func slabAndSpike(d dist.Distribution) (slab, spike float64) {
	switch d := d.(type) {
	case dist.SpikeSlab:
		return d.Inclusion, 1 - d.Inclusion
	case dist.Mixture:
		for k, component := range d.Components {
			in, out := slabAndSpike(component)
			slab, spike = slab+d.Weights[k]*in, spike+d.Weights[k]*out
		}
		return slab / (slab + spike), spike / (slab + spike)
	}
	return 1, 0
}

func (j *spikeSlabJudge) elbo(ctx context.Context, d dist.Distribution, options Options) (dist.Estimate, error) {
	if draws, ok := d.(dist.Draws); ok {
		if draws.Dimension() != len(j.variables) {
			return dist.Estimate{}, mismatch(d, j.variables)
		}
		return j.sampledELBO(ctx, d, options)
	}
	q, err := j.match(d)
	if err != nil {
		return dist.Estimate{}, err
	}
	var sum terms
	for i := range j.variables {
		j.addLogPrior(&sum, i, q.inclusion[i], q.exclusion[i], q.mean[i], q.variance[i])
	}
	if sum.hopeless {
		return sum.estimate(), nil
	}
	if q.marginalsOnly {
		return j.sampledELBO(ctx, d, options)
	}
	sum.add(j.logNoise(), j.exponent(j.squaresAt(q.mean)), j.exponent(q.spread(j.data().r)))
	for k := range q.blocks {
		sum.include(q.blocks[k].entropy())
	}
	elbo := sum.estimate()
	if math.IsNaN(elbo.Value) {
		return dist.Estimate{}, check.Errorf("q", "is so far from the data that its residuals are not float64s")
	}
	return elbo, nil
}

// addLogPrior adds E log p(β_i), given the masses off and at 0 and the moments, spike included.
func (j *spikeSlabJudge) addLogPrior(sum *terms, i int, inclusion, exclusion, mean, variance float64) {
	slab := j.Prior.SlabSD.At(i)
	if exclusion > 0 {
		sum.add(exclusion * math.Log1p(-j.Prior.Inclusion))
	}
	if inclusion > 0 {
		sum.add(inclusion*special.Log(j.Prior.Inclusion), -inclusion*(special.Log2Pi/2+special.Log(slab)),
			-(mean/slab*(mean/slab)+variance/slab/slab)/2)
	}
}

// squaresAt is ‖y − Xβ‖². It takes the residuals in twice the working precision only if they cancel.
func (j *spikeSlabJudge) squaresAt(beta []float64) float64 {
	data := j.data()
	shift, residuals, size := make([]float64, len(beta)), make([]float64, len(data.c)), 0.0
	vec.Sub(shift, beta, data.anchor)
	vec.Gemv(residuals, data.r.Matrix, shift)
	vec.Sub(residuals, data.c, residuals)
	for i, norm := range data.r.norms {
		size += norm * shift[i] * norm * shift[i]
	}
	if sum := data.rest + vec.Dot(residuals, residuals); size <= 1e3*sum {
		return sum
	}
	return data.at(beta)
}

// exponent is the log likelihood's term for a sum of squared residuals.
func (j *spikeSlabJudge) exponent(squares float64) float64 {
	return -squares / j.Prior.NoiseSD / j.Prior.NoiseSD / 2
}

func (j *spikeSlabJudge) sampledELBO(ctx context.Context, d dist.Distribution, options Options) (dist.Estimate, error) {
	cost := len(j.variables) * (40 + 4*j.data().r.Rows)
	return sampledELBO(ctx, d, options, cost, pointwise(func(beta []float64) float64 {
		var sum terms
		for i, b := range beta {
			if b == 0 {
				j.addLogPrior(&sum, i, 0, 1, 0, 0)
			} else {
				j.addLogPrior(&sum, i, 1, 0, b, 0)
			}
		}
		sum.add(j.logNoise(), j.exponent(j.squaresAt(beta)))
		return sum.estimate().Value
	}))
}

func (j *spikeSlabJudge) summarize(d dist.Distribution) (Summary, error) {
	if draws, ok := d.(dist.Draws); ok {
		return j.summarizeDraws(draws)
	}
	q, err := j.match(d)
	if err != nil {
		return Summary{}, err
	}
	marginals := q.marginals(j.variables)
	for i := range marginals {
		marginals[i].Inclusion = &q.inclusion[i]
	}
	return Summary{Variables: marginals}, nil
}

func (j *spikeSlabJudge) summarizeDraws(draws dist.Draws) (Summary, error) {
	if draws.Dimension() != len(j.variables) {
		return Summary{}, mismatch(draws, j.variables)
	}
	inclusion := slices.Repeat([]float64{float64(len(draws.X))}, len(j.variables))
	for _, beta := range draws.X {
		for i, b := range beta {
			if b == 0 {
				inclusion[i]--
			}
		}
	}
	vec.DivBy(inclusion, inclusion, float64(len(draws.X)))
	marginals := make([]Marginal, len(j.variables))
	for i, v := range j.variables {
		marginals[i] = Marginal{Variable: v, Inclusion: &inclusion[i]}
		marginals[i].Mean, marginals[i].SD = drawMoments(draws, i)
	}
	return Summary{Variables: marginals}, nil
}
