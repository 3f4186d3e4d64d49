package truth

import (
	"math"
	"slices"

	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/junction"
)

func newIsing(p *model.Ising) *discrete {
	j := newDiscrete(p, slices.Repeat([]int{2}, len(p.Field)), func() []junction.Factor { return spinTables(p) })
	j.expectProduct = func(q *discreteQ) junction.Expectation { return expectSpins(p, q.masses) }
	return j
}

// spinTables writes the fields and couplings as log tables, so that no exponential is taken
// before it can be scaled.
func spinTables(p *model.Ising) []junction.Factor {
	factors := make([]junction.Factor, 0, len(p.Field)+len(p.Edges))
	ends := len(p.Field) + 2*len(p.Edges)
	scopes, logs := make([]int, 0, ends), make([]float64, 0, 2*ends)
	for i, h := range p.Field {
		scopes, logs = append(scopes, i), append(logs, -h, h)
		factors = append(factors, junction.Factor{Scope: scopes[len(scopes)-1:], Log: logs[len(logs)-2:]})
	}
	for _, e := range p.Edges {
		scopes, logs = append(scopes, e.I, e.J), append(logs, e.Coupling, -e.Coupling, -e.Coupling, e.Coupling)
		factors = append(factors, junction.Factor{Scope: scopes[len(scopes)-2:], Log: logs[len(logs)-4:]})
	}
	return factors
}

// expectSpins is Σ h_i·m_i + Σ J·m_i·m_j, where m_i = q_i(+1) − q_i(−1) and masses holds the pairs.
func expectSpins(p *model.Ising, masses []float64) junction.Expectation {
	mean := func(i int) float64 { return masses[2*i+1] - masses[2*i] }
	var sum special.Sum
	magnitude := 0.0
	for i, h := range p.Field {
		sum.Add(h * mean(i))
		magnitude += math.Abs(h)
	}
	for _, e := range p.Edges {
		sum.Add(e.Coupling * mean(e.I) * mean(e.J))
		magnitude += math.Abs(e.Coupling)
	}
	return junction.Expectation{Value: sum.Value(), Magnitude: magnitude}
}
