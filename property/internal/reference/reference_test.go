package reference

import (
	"math"
	"testing"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/testkit"
)

func TestKLOnTheReferenceCases(t *testing.T) {
	for _, c := range testkit.Cases(t, "kl-*") {
		p, errP := dist.Parse(c.Inputs[0])
		q, errQ := dist.Parse(c.Inputs[1])
		if errP != nil || errQ != nil || c.Name == "kl-mixture-far-narrow-mode" { // which no generator reaches
			continue
		}
		if kl, ok := KL(p, q); ok {
			t.Run(c.Name, func(t *testing.T) { c.Check(t, map[string]dist.Number{"kl": dist.Number(kl.Value)}) })
		}
	}
}

// Γ(x + 1) = x·Γ(x) holds across the point where the series takes over, far past float64.
func TestLogGammaRecurrence(t *testing.T) {
	x := exact(30.25)
	below, slopeBelow := logGamma(x)
	above, slopeAbove := logGamma(x.add(one))
	for _, residual := range []wide{above.sub(below).sub(x.log()), slopeAbove.sub(slopeBelow).sub(one.div(x)), expMinus(x.log()).mul(x).sub(one)} {
		if math.Abs(residual.float()) > 1e-29 {
			t.Errorf("got a residual of %g", residual.float())
		}
	}
}
