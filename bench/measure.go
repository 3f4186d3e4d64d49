package bench

import (
	"fmt"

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
		return size{words: kind + count(len(d.X), "row") + ", " + count(d.Coefficients(), "coefficient"), pass: len(d.X) * d.Coefficients()}
	}
	switch p := p.(type) {
	case *model.Ising:
		return size{words: count(len(p.Field), "spin") + ", " + count(len(p.Edges), "edge"), pass: len(p.Field) + 2*len(p.Edges)}
	case *model.FactorGraph:
		s := size{words: count(len(p.Cardinalities), "variable") + ", " + count(len(p.Factors), "factor"), pass: len(p.Cardinalities)}
		for _, factor := range p.Factors {
			s.pass += len(factor.Table) * len(factor.Scope)
		}
		if len(p.Evidence) > 0 {
			s.words += fmt.Sprintf(", %d observed", len(p.Evidence))
		}
		return s
	case *model.Gaussian:
		return size{words: count(len(p.Mean), "variable"), pass: len(p.Mean) * len(p.Mean)}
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
		return size{count(n, "point") + ", " + count(d, "dimension") + ", " + count(p.Components, "component"), n * d * p.Components, p.Components}
	case *model.LDA:
		tokens := 0
		for _, words := range p.Documents {
			tokens += len(words)
		}
		return size{count(len(p.Documents), "document") + ", " + count(tokens, "token") + ", " + count(p.Topics, "topic"), (tokens + p.Vocabulary) * p.Topics, p.Topics}
	}
	n := len(p.Variables())
	return size{words: count(n, "variable"), pass: n}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
