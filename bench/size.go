package bench

import (
	"fmt"

	"github.com/vibench/vibench/internal/units"
	"github.com/vibench/vibench/model"
)

// size is how big a problem is. Whatever the harness scales down for big problems follows from
// it and never from a clock, so that records are the same on every machine.
type size struct {
	words string
	// pass is about the number of operations in one pass over the model.
	pass int
	// labels is the number of exchangeable components.
	labels int
}

func (s size) large() bool { return s.pass > 200_000 }

func measure(p model.Problem) size {
	design := func(d *model.Design, kind string) size {
		return size{words: kind + units.Count(len(d.X), "row") + ", " + units.Count(d.Coefficients(), "coefficient"), pass: len(d.X) * d.Coefficients()}
	}
	switch p := p.(type) {
	case *model.Ising:
		return size{words: units.Count(len(p.Field), "spin") + ", " + units.Count(len(p.Edges), "edge"), pass: len(p.Field) + 2*len(p.Edges)}
	case *model.FactorGraph:
		s := size{words: units.Count(len(p.Cardinalities), "variable") + ", " + units.Count(len(p.Factors), "factor"), pass: len(p.Cardinalities)}
		for _, factor := range p.Factors {
			s.pass += len(factor.Table) * len(factor.Scope)
		}
		if len(p.Evidence) > 0 {
			s.words += fmt.Sprintf(", %d observed", len(p.Evidence))
		}
		return s
	case *model.Gaussian:
		return size{words: units.Count(len(p.Mean), "variable"), pass: len(p.Mean) * len(p.Mean)}
	case *model.LinearRegression:
		return design(&p.Design, "")
	case *model.SpikeSlab:
		return design(&p.Design, "")
	case *model.GLM:
		s := design(&p.Design, p.Likelihood.Type+", ")
		s.pass += 30 * len(p.X) // a quadrature an observation
		return s
	case *model.GaussianMixture:
		n, d := len(p.X), len(p.X[0])
		return size{units.Count(n, "point") + ", " + units.Count(d, "dimension") + ", " + units.Count(p.Components, "component"), n * d * p.Components, p.Components}
	case *model.LDA:
		tokens := 0
		for _, words := range p.Documents {
			tokens += len(words)
		}
		return size{units.Count(len(p.Documents), "document") + ", " + units.Count(tokens, "token") + ", " + units.Count(p.Topics, "topic"), (tokens + p.Vocabulary) * p.Topics, p.Topics}
	}
	n := len(p.Variables())
	return size{words: units.Count(n, "variable"), pass: n}
}
