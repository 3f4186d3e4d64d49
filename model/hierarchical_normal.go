package model

import "github.com/vibench/vibench/internal/check"

// HierarchicalNormal is μ ~ N(0, MuSD²), τ ~ half-Cauchy(TauScale), θ_j ~ N(μ, τ²) and
// y_j ~ N(θ_j, Sigma_j²). Unless it is Centered, a q covers (θ − μ)/τ in place of θ.
type HierarchicalNormal struct {
	Meta
	Y     []float64         `json:"y"`
	Sigma []float64         `json:"sigma"`
	Prior HierarchicalPrior `json:"prior"`
	// Centered is true in a file that leaves it out.
	Centered bool `json:"centered"`
}

// HierarchicalPrior is the prior of a HierarchicalNormal.
type HierarchicalPrior struct {
	MuSD     float64 `json:"mu_sd"`
	TauScale float64 `json:"tau_scale"`
}

// Family is "hierarchical_normal".
func (*HierarchicalNormal) Family() string { return "hierarchical_normal" }

// Variables are mu, the standard deviation tau, and theta[j].
func (h *HierarchicalNormal) Variables() []Variable {
	return append([]Variable{{Name: "mu"}, {Name: "tau", Domain: Positive}}, indexed("theta", len(h.Y), Real, nil)...)
}

// Validate checks the data and the prior.
func (h *HierarchicalNormal) Validate() error {
	return check.First(
		check.NotEmpty("y", len(h.Y)),
		check.Each("y", h.Y, check.Finite),
		check.Length("sigma", len(h.Sigma), len(h.Y), "one a value of y"),
		check.Each("sigma", h.Sigma, check.Positive),
		check.Positive("prior.mu_sd", h.Prior.MuSD),
		check.Positive("prior.tau_scale", h.Prior.TauScale),
	)
}
