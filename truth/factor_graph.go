package truth

import (
	"math"
	"slices"

	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/junction"
)

func newFactorGraph(p *model.FactorGraph) *discrete {
	j := newDiscrete(p, p.Cardinalities, func() []junction.Factor { return logTables(p) })
	j.observed = len(p.Evidence) > 0
	j.expectProduct = func(q *discreteQ) junction.Expectation { return j.graph().ExpectProduct(q.marginal) }
	return j
}

// logTables gives the logarithm of each table, and for each observed variable one more table
// that is zero off the evidence.
func logTables(p *model.FactorGraph) []junction.Factor {
	cells := 0
	for _, f := range p.Factors {
		cells += len(f.Table)
	}
	logs := make([]float64, 0, cells)
	factors := make([]junction.Factor, 0, len(p.Factors)+len(p.Evidence))
	for _, f := range p.Factors {
		logs = append(logs, f.Table...)
		factors = append(factors, junction.Factor{Scope: f.Scope, Log: logs[len(logs)-len(f.Table):]})
	}
	vec.Log(logs, logs)

	observed := make(map[int]bool, len(p.Evidence))
	for _, pair := range p.Evidence {
		if v, state := pair[0], pair[1]; !observed[v] {
			observed[v] = true
			indicator := slices.Repeat([]float64{math.Inf(-1)}, p.Cardinalities[v])
			indicator[state] = 0
			factors = append(factors, junction.Factor{Scope: []int{v}, Log: indicator})
		}
	}
	return factors
}
