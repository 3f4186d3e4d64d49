package truth

import (
	"context"
	"math"
	"sync"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/cone"
)

// glmJudge picks a method: one quadrature over σ where β is normal given σ (glm_normal.go), a sum
// over the prior's variances too where it is normal given those (glm_variances.go), one quadrature a
// group of rows where the posterior is a product (glm_groups.go), and otherwise cubature or importance sampling (glm_numeric.go).
type glmJudge struct {
	*model.GLM
	n, d int
	// squares and forms are two views of the data, each made when first needed.
	squares func() *squares
	forms   func() *forms
}

func newGLMJudge(m *model.GLM) judge { return newContinuous(m, bareGLMJudge(m)) }

func bareGLMJudge(m *model.GLM) *glmJudge {
	g := &glmJudge{GLM: m, n: len(m.Y), d: m.Coefficients()}
	g.squares = sync.OnceValue(func() *squares { return newSquares(rowsOf(m.X, m.Y), g.n, g.d, 1e-6) })
	g.forms = sync.OnceValue(func() *forms { return likelihoodForms(m) })
	return g
}

func (g *glmJudge) binary() bool {
	return g.Likelihood.Type == model.Logistic || g.Likelihood.Type == model.Probit
}

// numbers is the size of the data.
func (g *glmJudge) numbers() int { return g.n * g.d }

// interpolates reports whether x can fit any y.
func (g *glmJudge) interpolates() bool { return g.n <= g.d && cone.Rank(g.squares().r.Matrix) == g.n }

func (g *glmJudge) posterior(ctx context.Context, options Options) (*Posterior, error) {
	conjugate := g.Likelihood.Type == model.Normal && g.Prior.Type != model.StudentT
	if !conjugate && g.d > maxSampled && (g.Prior.Type != model.Flat || g.n >= g.d) {
		return nil, tooManyDimensions(g.d)
	}
	indices, err := g.tailIndices(ctx)
	if err != nil {
		return nil, err
	}
	if conjugate {
		return g.overSigma(ctx, indices)
	}
	if g.Likelihood.Type == model.Normal && g.d <= maxShrunk {
		return g.shrunk(ctx, indices, options)
	}
	if g.Likelihood.Type == model.Normal && g.interpolates() {
		return nil, outOfReach("x can fit any y, which makes a funnel towards sigma = 0 that cubature cannot follow; more rows than columns, up to %d columns, or a normal prior would work", maxShrunk)
	}
	if g.Likelihood.Type == model.StudentT && (g.d > 1 || g.n == 1 && g.Prior.Type == model.Flat) {
		if directions, factors := g.groups(); factors != nil {
			return g.byGroups(ctx, linalg.FromRows(directions), factors, indices, options)
		}
	}
	return g.numerically(ctx, indices, options)
}

func (g *glmJudge) expected(ctx context.Context, q *part, options Options) (dist.Estimate, error) {
	var sum terms
	for j := range g.d {
		switch g.Prior.Type {
		case model.Normal:
			sum.add(q.meanLogNormal(j, g.Prior.Mean.At(j), g.Prior.SD.At(j)))
		case model.StudentT:
			sum.include(g.meanLogStudentPrior(q.scalar(j), j))
		}
	}
	if sum.hopeless {
		return sum.estimate(), nil
	}
	if g.Likelihood.Type != model.Normal {
		likelihood, err := g.forms().expected(ctx, q, options)
		sum.include(likelihood)
		return sum.estimate(), err
	}
	logPrecision, mean := q.tilt(g.d, -2)
	s := g.squares()
	sum.add(-float64(g.n)*(q.mean[g.d]+special.Log2Pi/2), -timesExp(s.at(mean)+q.spread(s.r), logPrecision)/2)
	if !sum.hopeless {
		sum.include(q.meanLogScalePrior(g.d, *g.Likelihood.Sigma))
	}
	return sum.estimate(), nil
}

func (g *glmJudge) meanLogStudentPrior(beta *block, j int) dist.Estimate {
	logPrior := func(x float64) float64 {
		value, _, _ := g.Prior.LogProb(j, x)
		return value
	}
	width := g.Prior.Scale.At(j) * math.Sqrt(g.Prior.DF)
	if normal, ok := beta.source.(dist.Normal); ok {
		rule := normalRule{link: link{model.StudentT, g.Prior.DF}}
		rule.add(normal.Mean/width, normal.SD/width)
		return rule.estimate().Plus(dist.Rounded(logPrior(0), 0))
	}
	return beta.expect(logPrior, -width, 0, width)
}
