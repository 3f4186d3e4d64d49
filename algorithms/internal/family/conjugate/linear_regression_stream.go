package conjugate

import (
	"math"
	"slices"

	"github.com/vibench/vibench/algorithms/meanfield"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// RegressionStream is q(β)·q(τ) learnt from batches of rows. The natural parameters of q(β)
// are the Gram matrix of an upper triangle [R | z], with log q = −|R·β − z|²/2 + const, so
// a step scales that triangle and stacks rows on it.
type RegressionStream struct {
	noise
	data       *model.Design
	prior, fit vec.Matrix
	// lower is Rᵀ, and centre is the mean R⁻¹·z.
	lower  vec.Matrix
	centre []float64
	begun  bool
}

// NewRegressionStream starts at the prior, and reads no row.
func NewRegressionStream(p *model.LinearRegression) (*RegressionStream, error) {
	if err := checkBlock(p); err != nil {
		return nil, err
	}
	q := &RegressionStream{noise: newNoise(p), data: &p.Design, prior: priorRows(p)}
	q.fit = q.prior.Clone()
	vec.Scale(q.fit.Data, math.Sqrt(q.mean()), q.fit.Data)
	q.lower, q.centre = solveRows(q.fit)
	return q, nil
}

// Observations is the number of rows.
func (q *RegressionStream) Observations() int { return len(q.data.X) }

// Learn takes its first step in full, since the prior can be any distance from the data.
// After that both targets come from the q before the step, which has not seen the batch.
func (q *RegressionStream) Learn(batch []int, rate float64) {
	p := len(q.centre)
	rows := vec.NewMatrix(p+len(batch), p+1)
	copy(rows.Data, q.prior.Data[:p*(p+1)])
	for i, row := range batch {
		copy(rows.Row(p+i), q.data.X[row])
		rows.Set(p+i, p, q.data.Y[row])
	}
	sample := rows.Data[p*(p+1):]
	vec.Scale(sample, math.Sqrt(float64(len(q.data.X))/float64(len(batch))), sample)

	if !q.begun {
		// The optimum for the batch standing for all rows.
		q.begun, q.fit = true, linalg.QR(rows)
		least := q.fit.At(p, p) * q.fit.At(p, p)
		q.update(least+float64(p)/q.bestMean(least, p), meanfield.FullSweep())
		vec.Scale(q.fit.Data, math.Sqrt(q.mean()), q.fit.Data)
	} else {
		tau := q.mean()
		q.update(q.squares(rows), meanfield.Sweep{Rate: rate, InverseTemperature: 1})
		vec.Scale(q.fit.Data, math.Sqrt(1-rate), q.fit.Data)
		vec.Scale(rows.Data, math.Sqrt(rate*tau), rows.Data)
		linalg.UpdateQR(q.fit, rows)
	}
	q.lower, q.centre = solveRows(q.fit)
}

// squares is E Σ (y − x·β)² over rows [x | y].
func (q *RegressionStream) squares(rows vec.Matrix) (sum float64) {
	p := len(q.centre)
	for i := range rows.Rows {
		residual := rows.At(i, p) - vec.Dot(rows.Row(i)[:p], q.centre)
		sum += residual * residual
	}
	whitened := rows.Slice(0, rows.Rows, 0, p).Transposed()
	linalg.SolveLowerMatrix(q.lower, whitened)
	return sum + vec.Dot(whitened.Data, whitened.Data)
}

// Approximation returns a copy of the current q.
func (q *RegressionStream) Approximation() dist.Distribution {
	factor := linalg.InverseRoot(q.lower)
	return dist.Product{Factors: []dist.Distribution{dist.MVNormalFromFactor(slices.Clone(q.centre), linalg.ToRows(factor)), q.tau}}
}
