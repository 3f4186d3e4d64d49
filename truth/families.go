package truth

import "github.com/vibench/vibench/model"

// judgeOf is the one place that maps a family to its judge.
func judgeOf(p model.Problem) judge {
	switch p := p.(type) {
	case *model.FactorGraph:
		return newFactorGraph(p)
	case *model.Ising:
		return newIsing(p)
	case *model.Gaussian:
		return newGaussianJudge(p)
	case *model.LinearRegression:
		return newRegressionJudge(p)
	case *model.GLM:
		return newGLMJudge(p)
	case *model.Custom:
		return newContinuous(p, customJudge{p})
	case *model.SpikeSlab:
		return newSpikeSlabJudge(p)
	case *model.HierarchicalNormal:
		return newContinuous(p, hierarchicalJudge{p})
	case *model.GaussianMixture:
		return mixtureJudge{p}
	case *model.LDA:
		return newLDAJudge(p)
	case *model.Funnel:
		return newContinuous(p, funnelJudge{p})
	case *model.Banana:
		return newContinuous(p, bananaJudge{p})
	}
	return nil
}
