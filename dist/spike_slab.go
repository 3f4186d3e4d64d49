package dist

import (
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/special"
)

// SpikeSlab is N(Mean, SD²) with probability Inclusion, and otherwise exactly 0. Its density
// and entropy are relative to length plus a unit atom at 0.
type SpikeSlab struct {
	Inclusion float64 `json:"inclusion"`
	Mean      float64 `json:"mean"`
	SD        float64 `json:"sd"`
}

// Slab is the distribution given inclusion.
func (s SpikeSlab) Slab() Normal { return Normal{s.Mean, s.SD} }

// Type implements Distribution.
func (SpikeSlab) Type() string { return "spike_slab" }

// Dimension implements Distribution.
func (SpikeSlab) Dimension() int { return 1 }

// Validate implements Distribution.
func (s SpikeSlab) Validate() error {
	return check.First(check.Probability("inclusion", s.Inclusion), s.Slab().Validate())
}

// Entropy implements Distribution.
func (s SpikeSlab) Entropy() float64 {
	entropy := s.Inclusion*s.Slab().Entropy() - special.XLogY(s.Inclusion, s.Inclusion)
	if s.Inclusion < 1 {
		entropy -= (1 - s.Inclusion) * math.Log1p(-s.Inclusion)
	}
	return entropy
}

// LogProb implements Scalar.
func (s SpikeSlab) LogProb(x float64) float64 {
	if x == 0 {
		return math.Log1p(-s.Inclusion)
	}
	return special.Log(s.Inclusion) + s.Slab().LogProb(x)
}

// Moments implements Scalar.
func (s SpikeSlab) Moments() (mean, variance float64) {
	mean = s.Inclusion * s.Mean
	return mean, s.Inclusion*s.SD*s.SD + (1-s.Inclusion)*mean*s.Mean
}

// CDF implements Scalar.
func (s SpikeSlab) CDF(x float64) float64 {
	below := s.Inclusion * s.Slab().CDF(x)
	if x >= 0 {
		return below + (1 - s.Inclusion)
	}
	return below
}

// Quantile implements Scalar.
func (s SpikeSlab) Quantile(p float64) float64 {
	negative := s.Inclusion * s.Slab().CDF(0)
	switch {
	case s.Inclusion == 0:
		return 0
	case p < negative || p == 0:
		return s.Slab().Quantile(p / s.Inclusion)
	case p <= negative+(1-s.Inclusion) && p < 1:
		return 0
	}
	return s.Slab().Quantile(max(0, 1-(1-p)/s.Inclusion))
}

// Support implements Scalar.
func (s SpikeSlab) Support() (lo, hi float64) {
	if s.Inclusion == 0 {
		return 0, 0
	}
	return s.Slab().Support()
}

// Rand implements Scalar.
func (s SpikeSlab) Rand(source *rand.Rand) float64 {
	if source.Float64() < s.Inclusion {
		return s.Slab().Rand(source)
	}
	return 0
}
