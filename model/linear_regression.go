package model

import "github.com/vibench/vibench/internal/check"

// LinearRegression is the conjugate model τ ~ Gamma, β ~ N(mean, I/(τ·precision)),
// y ~ N(xβ, I/τ). With an intercept alone it is the Normal-Gamma model.
type LinearRegression struct {
	Meta
	Design
	Prior NormalGammaPrior `json:"prior"`
}

// NormalGammaPrior is the prior of a LinearRegression. Precision may differ by coefficient.
type NormalGammaPrior struct {
	Mean      PerCoefficient `json:"mean"`
	Precision PerCoefficient `json:"precision"`
	Shape     float64        `json:"shape"`
	Rate      float64        `json:"rate"`
}

// Family is "linear_regression".
func (*LinearRegression) Family() string { return "linear_regression" }

// Variables are beta[j] and the noise precision tau.
func (r *LinearRegression) Variables() []Variable {
	return append(r.variables(), Variable{Name: "tau", Domain: Positive})
}

// Validate checks the data and the prior.
func (r *LinearRegression) Validate() error {
	if err := r.validate(); err != nil {
		return err
	}
	return check.First(
		r.Prior.Mean.validate("prior.mean", r.Coefficients(), check.Finite),
		r.Prior.Precision.validate("prior.precision", r.Coefficients(), check.Positive),
		check.Positive("prior.shape", r.Prior.Shape),
		check.Positive("prior.rate", r.Prior.Rate),
	)
}
