package truth

import (
	"math"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
)

// terms adds up an expected log density and the errors of its terms. Such a density is bounded
// above, so one term of −Inf settles the sum, whatever a heavy tail has done to the others.
type terms struct {
	special.Tally
	// errors has the error and its kind, and the value 0.
	errors   dist.Estimate
	hopeless bool
}

func (t *terms) add(values ...float64) {
	for _, v := range values {
		t.hopeless = t.hopeless || math.IsInf(v, -1)
		t.Add(v)
	}
}

func (t *terms) include(e dist.Estimate) {
	t.add(e.Value)
	e.Value = 0
	t.errors = t.errors.Plus(e)
}

func (t *terms) estimate() dist.Estimate {
	if t.hopeless {
		return dist.Estimate{Value: math.Inf(-1), Kind: dist.Rounding, Method: "closed form"}
	}
	e := dist.Rounded(t.Value(), t.Magnitude).Plus(t.errors)
	switch e.Kind {
	case dist.Rounding:
		e.Method = "closed form"
	case dist.Quadrature:
		e.Method = "quadrature"
	case dist.StandardError:
		e.Method = "Monte Carlo"
	}
	return e
}

// timesExp is special.TimesExp for x ≥ 0. An infinite factor stands for
// an expectation that diverges, so it wins over one that has underflowed.
func timesExp(x, a float64) float64 {
	if math.IsInf(a, 1) || !(x < math.Inf(1)) {
		return math.Inf(1)
	}
	return special.TimesExp(x, a)
}
