package quad

import (
	"math"
	"slices"
	"testing"
)

func TestIntegrateStatesItsError(t *testing.T) {
	inf := math.Inf(1)
	bell := func(centre, width float64) func(float64) float64 {
		return func(x float64) float64 { return math.Exp(-(x - centre) * (x - centre) / (width * width)) }
	}
	for _, c := range []struct {
		name         string
		f            func(float64) float64
		lo, hi, want float64
		breaks       []float64
	}{
		{"polynomial", func(x float64) float64 { return math.Pow(x, 19) }, 0, 1, 0.05, nil},
		{"singular end", func(x float64) float64 { return 1 / math.Sqrt(x) }, 0, 4, 4, nil},
		{"kink", func(x float64) float64 { return math.Abs(x - 1) }, 0, 3, 2.5, []float64{7, 1}},
		{"oscillation", math.Sin, 0, 101 * math.Pi, 2, nil},
		{"whole line", bell(0, 1), -inf, inf, math.SqrtPi, nil},
		{"heavy tail", func(x float64) float64 { return math.Pow(-x, -1.5) }, -inf, -1, 2, nil},
		{"far peak", bell(64, 0.25), -inf, inf, 0.25 * math.SqrtPi, []float64{63, 64, 65, 60}},
		{"empty", math.Exp, 1, 1, 0, nil},
	} {
		r := Integrate(c.f, c.lo, c.hi, c.breaks...)
		if !(math.Abs(r.Value-c.want) <= r.Error && r.Error <= 1e-10) {
			t.Errorf("%s: got %+v, want %v", c.name, r, c.want)
		}
	}
}

func TestIntegrateReportsTrouble(t *testing.T) {
	if r := (Settings{Splits: 2}).Integrate(math.Log, 0, 1); r.Error < math.Abs(r.Value+1) || r.Error < 1e-6 {
		t.Errorf("a cut-short integral claims %+v", r)
	}
	if r := Integrate(func(x float64) float64 { return math.Log(max(x, 0)) }, -1, 1); !math.IsInf(r.Value, -1) {
		t.Errorf("an infinite integrand gave %+v", r)
	}
}

func TestRulesIntegrateMoments(t *testing.T) {
	for _, n := range []int{3, 8, 20, 64, 200, 900} {
		for name, c := range map[string]struct {
			rule         Rule
			mass, fourth float64
		}{"Hermite": {Hermite(n), 1, 3}, "Legendre": {Legendre(n), 2, 0.4}} {
			mass, fourth := 0.0, 0.0
			for i, x := range c.rule.Nodes {
				mass, fourth = mass+c.rule.Weights[i], fourth+c.rule.Weights[i]*x*x*x*x
			}
			if !(math.Abs(mass-c.mass) < 1e-13 && math.Abs(fourth-c.fourth) < 1e-13) || !slices.IsSorted(c.rule.Nodes) {
				t.Errorf("%s(%d) has mass %v and fourth moment %v", name, n, mass, fourth)
			}
		}
	}
}
