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
	// sweep is the nominal cost of a sweep of coordinate ascent, in nanoseconds.
	sweep int
	// dimension is the number of variables that a full-rank q would cover.
	dimension int
	// labels is the number of exchangeable components.
	labels int
}

func (s size) large() bool { return s.pass > 200_000 || s.sweep > 20_000_000 }

// small problems are those on which a second search for the best q costs next to nothing.
func (s size) small() bool { return s.sweep <= 20_000 && !s.large() }

// fewestSweeps is the least budget that is worth a run.
const fewestSweeps = 100

// affordableSweeps is the most iterations that a run gets when nobody asked for it by name, so
// that one which crawls does not hold up a report. A large problem has few runs to share the time.
func (s size) affordableSweeps() int {
	effort := 3e8 // nominal nanoseconds
	if s.large() {
		effort = 1e10
	}
	return max(fewestSweeps, int(effort/float64(max(1, s.sweep))))
}

func measure(p model.Problem) size {
	design := func(d *model.Design, kind string) size {
		n, columns := len(d.X), d.Coefficients()
		return size{words: kind + units.Count(n, "row") + ", " + units.Count(columns, "coefficient"), pass: n * columns, dimension: columns}
	}
	switch p := p.(type) {
	case *model.Ising:
		pass := len(p.Field) + 2*len(p.Edges)
		return size{words: units.Count(len(p.Field), "spin") + ", " + units.Count(len(p.Edges), "edge"), pass: pass, sweep: 3 * pass}
	case *model.FactorGraph:
		s := size{words: units.Count(len(p.Cardinalities), "variable") + ", " + units.Count(len(p.Factors), "factor"), pass: len(p.Cardinalities)}
		for _, factor := range p.Factors {
			s.pass += len(factor.Table) * len(factor.Scope)
		}
		s.sweep = 2*s.pass + 100*len(p.Cardinalities)
		if len(p.Evidence) > 0 {
			s.words += fmt.Sprintf(", %d observed", len(p.Evidence))
		}
		return s
	case *model.Gaussian:
		d := len(p.Mean)
		return size{words: units.Count(d, "variable"), pass: d * d, sweep: d * d / 4, dimension: d}
	case *model.LinearRegression:
		s := design(&p.Design, "")
		s.sweep = s.dimension * s.dimension // on sufficient statistics
		s.pass = max(s.pass, s.sweep)
		return s
	case *model.SpikeSlab:
		s := design(&p.Design, "")
		s.sweep = s.pass/2 + 50*s.dimension
		return s
	case *model.GLM:
		s := design(&p.Design, p.Likelihood.Type+", ")
		s.sweep = 100 * s.pass // quadratures for each observation and coefficient
		if p.Likelihood.Type == model.Normal || p.Likelihood.Type == model.Poisson {
			s.sweep = 10*s.pass + 1000*s.dimension // closed forms
		} else if len(p.X) < 2*s.dimension {
			s.sweep *= 10 // the predictors stay uncertain, and need long rules
		}
		s.pass += 30 * len(p.X) // a quadrature an observation
		return s
	case *model.GaussianMixture:
		n, d := len(p.X), len(p.X[0])
		each := d * max(1, d/8) * p.Components // a point's quadratic forms, eight numbers at a time
		return size{
			words: units.Count(n, "point") + ", " + units.Count(d, "dimension") + ", " + units.Count(p.Components, "component"),
			pass:  n * each, sweep: 2 * (n + 500) * each, labels: p.Components,
		}
	case *model.LDA:
		tokens := 0
		for _, words := range p.Documents {
			tokens += len(words)
		}
		pass := (tokens + p.Vocabulary) * p.Topics
		return size{
			words: units.Count(len(p.Documents), "document") + ", " + units.Count(tokens, "token") + ", " + units.Count(p.Topics, "topic"),
			pass:  pass, sweep: 3*pass + 1000*len(p.Documents), labels: p.Topics,
		}
	}
	n := len(p.Variables())
	s := size{words: units.Count(n, "variable"), pass: 20 * n, sweep: 200 * n, dimension: n}
	if isRemote(p) {
		s.sweep = 10_000_000 // a rule's worth of values
	}
	return s
}

// isRemote reports whether p is a model in another process.
func isRemote(p model.Problem) bool {
	custom, ok := p.(*model.Custom)
	return ok && custom.Batch != nil
}
