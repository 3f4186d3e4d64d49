package model

import "github.com/vibench/vibench/internal/check"

// Gaussian is a normal density, so log Z = 0. It has a Precision or a Covariance, not both.
type Gaussian struct {
	Meta
	Mean       []float64   `json:"mean"`
	Precision  [][]float64 `json:"precision,omitempty"`
	Covariance [][]float64 `json:"covariance,omitempty"`
}

// Family is "gaussian".
func (*Gaussian) Family() string { return "gaussian" }

// Variables are z[i].
func (g *Gaussian) Variables() []Variable { return indexed("z", len(g.Mean), Real, nil) }

// Validate wants exactly one matrix, symmetric and positive definite.
func (g *Gaussian) Validate() error {
	if err := check.First(check.NotEmpty("mean", len(g.Mean)), check.Each("mean", g.Mean, check.Finite)); err != nil {
		return err
	}
	switch {
	case g.Precision != nil && g.Covariance != nil:
		return check.Errorf("precision", "give precision or covariance, not both")
	case g.Precision != nil:
		return check.PositiveDefinite("precision", g.Precision, len(g.Mean))
	case g.Covariance != nil:
		return check.PositiveDefinite("covariance", g.Covariance, len(g.Mean))
	}
	return check.Errorf("", "a gaussian needs a precision or a covariance")
}
