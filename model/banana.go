package model

import "github.com/vibench/vibench/internal/check"

// Banana is z₀ ~ N(0, Scale²) and z₁ ~ N(Curvature·(z₀² − Scale²), 1).
type Banana struct {
	Meta
	Scale     float64 `json:"scale"`
	Curvature float64 `json:"curvature"`
}

// Family is "banana".
func (*Banana) Family() string { return "banana" }

// Variables are z[0] and z[1].
func (*Banana) Variables() []Variable { return indexed("z", 2, Real, nil) }

// Validate checks the scale and the curvature.
func (b *Banana) Validate() error {
	return check.First(check.Positive("scale", b.Scale), check.Finite("curvature", b.Curvature))
}
