package truth

import (
	"context"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// gaussianJudge writes the density as exp(−½‖W(z − mean)‖²)·|W|/√(2π)ᵈ with W triangular.
type gaussianJudge struct {
	*model.Gaussian
	whiten linearMap
	// factor is the Cholesky factor of the matrix that was given.
	factor vec.Matrix
}

func newGaussianJudge(g *model.Gaussian) judge {
	j := &gaussianJudge{Gaussian: g}
	if g.Precision != nil {
		root, _ := linalg.CholeskyInPlace(linalg.FromRows(g.Precision))
		j.factor, j.whiten = root.L, newLinearMap(root.L.Transposed())
	} else {
		root, _ := linalg.CholeskyInPlace(linalg.FromRows(g.Covariance))
		j.factor, j.whiten = root.L, newLinearMap(linalg.InverseLower(root.L))
	}
	return newContinuous(g, j)
}

func (g *gaussianJudge) posterior(context.Context, Options) (*Posterior, error) {
	var sds []float64
	if g.Precision != nil {
		sds = newLinearMap(linalg.InverseLower(g.factor)).norms
	} else {
		sds = newLinearMap(g.factor.Transposed()).norms
	}
	p := &Posterior{LogZ: normalised}
	best := make([]dist.Normal, len(g.Mean))
	for i, v := range g.Variables() {
		p.Variables = append(p.Variables, marginalOf(v, dist.Normal{Mean: g.Mean[i], SD: sds[i]}))
		best[i] = dist.Normal{Mean: g.Mean[i], SD: 1 / g.whiten.norms[i]} // variance 1/Λ_ii
	}
	p.Projection, p.Optimum = matchedNormals(normalsOf(p.Variables)), matchedNormals(best)
	return p, nil
}

func (g *gaussianJudge) expected(_ context.Context, q *part, _ Options) (dist.Estimate, error) {
	d := len(g.Mean)
	shift, white := make([]float64, d), make([]float64, d)
	vec.Sub(shift, q.mean, g.Mean)
	vec.Gemv(white, g.whiten.Matrix, shift)
	var sum terms
	sum.add(linalg.LogDetTriangular(g.whiten.Matrix), -float64(d)*special.Log2Pi/2, -vec.Dot(white, white)/2, -q.spread(g.whiten)/2)
	return sum.estimate(), nil
}

// normalised is log Z for a density that integrates to 1.
var normalised = dist.Estimate{Kind: dist.Rounding, Method: "closed form"}
