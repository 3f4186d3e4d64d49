package model

import (
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// blockRows is the height of a block of X that stays in the cache between its two uses.
const blockRows = 256

// predictor sums a likelihood of η = Xβ, and its gradient, in one pass over X.
type predictor struct {
	// blocks holds X in blocks of blockRows rows, each block column by column.
	blocks             []float64
	responses          *Responses
	eta, value, d1, d2 []float64
}

func newPredictor(d *Design, l Likelihood) predictor {
	n, p := len(d.X), d.Coefficients()
	blocks := make([]float64, n*p)
	for lo := 0; lo < n; lo += blockRows {
		rows, block := min(blockRows, n-lo), blocks[lo*p:]
		for i, row := range d.X[lo : lo+rows] {
			for j, x := range row {
				block[j*rows+i] = x
			}
		}
	}
	scratch := vec.NewMatrix(4, min(blockRows, n))
	return predictor{blocks, l.Bind(d.Y), scratch.Row(0), scratch.Row(1), scratch.Row(2), scratch.Row(3)}
}

// logLikelihood is Σ log p(y_i | x_i·β). It sets grad to the gradient, unless grad is nil.
func (p *predictor) logLikelihood(beta, grad []float64) float64 {
	return p.pass(beta, grad, func(first int, eta, d1 []float64) float64 {
		p.responses.LogProbs(first, eta, p.value, d1, p.d2)
		return vec.Sum(p.value[:len(eta)])
	})
}

// squares is Σ r_i² for the residuals r = (y − Xβ)·e^logPrecisionRoot. It sets grad to the
// gradient of minus half of that, unless grad is nil.
func (p *predictor) squares(beta, grad []float64, logPrecisionRoot float64) float64 {
	root := special.TimesExp(1, logPrecisionRoot)
	sum := p.pass(beta, grad, func(first int, eta, residual []float64) float64 {
		for i, y := range p.responses.y[first:][:len(eta)] {
			if residual[i] = y - eta[i]; residual[i] != 0 {
				residual[i] *= root
			}
		}
		return vec.Dot(residual, residual)
	})
	for j := range grad {
		grad[j] = special.TimesExp(grad[j], logPrecisionRoot)
	}
	return sum
}

// pass sums term over the blocks, and sets grad to Xᵀ times the weights that term fills in.
func (p *predictor) pass(beta, grad []float64, term func(first int, eta, weights []float64) float64) (sum float64) {
	clear(grad)
	for lo, n := 0, len(p.responses.y); lo < n; lo += blockRows {
		rows := min(blockRows, n-lo)
		block, eta, weights := vec.View(len(beta), rows, p.blocks[lo*len(beta):]), p.eta[:rows], p.d1[:rows]
		vec.GemvT(eta, block, beta)
		sum += term(lo, eta, weights)
		for j := range grad {
			grad[j] += vec.Dot(block.Row(j), weights)
		}
	}
	return sum
}

// head is the first n entries of a gradient that may be nil.
func head(grad []float64, n int) []float64 { return grad[:min(n, len(grad))] }
