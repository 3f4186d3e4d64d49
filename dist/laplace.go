package dist

import (
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/special"
)

// Laplace has density ∝ exp(−|x − Mean|/Scale).
type Laplace struct {
	Mean  float64 `json:"mean"`
	Scale float64 `json:"scale"`
}

// Type implements Distribution.
func (Laplace) Type() string { return "laplace" }

// Dimension implements Distribution.
func (Laplace) Dimension() int { return 1 }

// Validate implements Distribution.
func (l Laplace) Validate() error {
	return check.First(check.Finite("mean", l.Mean), check.Positive("scale", l.Scale))
}

// Entropy implements Distribution.
func (l Laplace) Entropy() float64 { return 1 + math.Ln2 + special.Log(l.Scale) }

// LogProb implements Scalar.
func (l Laplace) LogProb(x float64) float64 {
	return -math.Abs(x-l.Mean)/l.Scale - math.Ln2 - special.Log(l.Scale)
}

// Moments implements Scalar.
func (l Laplace) Moments() (mean, variance float64) { return l.Mean, 2 * l.Scale * l.Scale }

// CDF implements Scalar.
func (l Laplace) CDF(x float64) float64 {
	tail := math.Exp(-math.Abs(x-l.Mean)/l.Scale) / 2
	if x < l.Mean {
		return tail
	}
	return 1 - tail
}

// Quantile implements Scalar.
func (l Laplace) Quantile(p float64) float64 {
	if p < 0.5 {
		return l.Mean + l.Scale*special.Log(2*p)
	}
	return l.Mean - l.Scale*math.Log(2*(1-p))
}

// Support implements Scalar.
func (Laplace) Support() (lo, hi float64) { return math.Inf(-1), math.Inf(1) }

// Rand implements Scalar.
func (l Laplace) Rand(source *rand.Rand) float64 {
	return l.Mean + l.Scale*(source.ExpFloat64()-source.ExpFloat64())
}

func (l Laplace) chart() chart {
	return chart{
		at:    func(z float64) (float64, float64) { return l.Mean + l.Scale*z, -math.Abs(z) - math.Ln2 },
		of:    func(x float64) float64 { return (x - l.Mean) / l.Scale },
		width: 3,
	}
}
