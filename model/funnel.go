package model

import "github.com/vibench/vibench/internal/check"

// Funnel is Neal's funnel: z₀ ~ N(0, Scale²), and the others are N(0, variance exp z₀).
type Funnel struct {
	Meta
	// Dimension counts z₀.
	Dimension int     `json:"dimension"`
	Scale     float64 `json:"scale"`
}

// Family is "funnel".
func (*Funnel) Family() string { return "funnel" }

// Variables are z[i].
func (f *Funnel) Variables() []Variable { return indexed("z", f.Dimension, Real, nil) }

// Validate checks the dimension and the scale.
func (f *Funnel) Validate() error {
	return check.First(check.Between("dimension", f.Dimension, 1, MaxVariables), check.Positive("scale", f.Scale))
}
