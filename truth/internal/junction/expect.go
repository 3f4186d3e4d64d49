package junction

import "github.com/vibench/vibench/internal/special"

// Expectation is E_q[log p*], with the size of the terms whose rounding errors it carries.
type Expectation struct{ Value, Magnitude float64 }

// ExpectProduct is E_q[log p*] for independent variables with the given marginals.
// Any mass at all on a zero makes it −Inf.
func (g Graph) ExpectProduct(marginal func(v int) []float64) Expectation {
	var sum special.Tally
	for _, f := range g.Factors {
		sum.Add(contract(f.Scope, f.Log, marginal))
	}
	return Expectation{sum.Value(), sum.Magnitude + float64(len(g.Factors))}
}

// contract averages a table over one variable after another. It never multiplies two
// probabilities, so a small mass on −Inf cannot underflow to none.
func contract(scope []int, table []float64, marginal func(v int) []float64) float64 {
	if len(scope) == 0 {
		return table[0]
	}
	q := marginal(scope[0])
	if len(scope) == 1 {
		return average(q, table)
	}
	mean, size := 0.0, len(table)/len(q)
	for s, mass := range q {
		if mass > 0 {
			mean += mass * contract(scope[1:], table[s*size:(s+1)*size], marginal)
		}
	}
	return mean
}

// average is Σ q·x, where 0·(−Inf) = 0.
func average(q, x []float64) (mean float64) {
	for s, mass := range q {
		if mass > 0 {
			mean += mass * x[s]
		}
	}
	return mean
}
