package special

import "math"

// GammaDivergence is log Γ(b) − log Γ(a) − (b − a)·ψ(a), the Bregman divergence of log Γ and
// the KL divergence from Gamma(a, 1) to Gamma(b, 1). Its terms do not grow with a and b, and
// it keeps six digits however near they are.
func GammaDivergence(a, b float64) float64 {
	const near = 1e-4
	h := b - a
	t := h / a
	switch {
	case h == 0:
		return 0
	case min(a, b) >= asymptotic:
		// Stirling's formula, and the divergence of its remainder 1/(12x) − ….
		remainder := t * t * (1/(12*b) - 1/(60*a*b*b))
		if math.Abs(t) >= near {
			remainder = StirlingError(b) - StirlingError(a) - h*(digammaTail(a)+0.5/a)
		}
		return Deviance(b, a) + Deviance(a, b)/(2*a) + remainder
	case math.Abs(t) < near:
		// One step of the recurrence takes out the pole; then Taylor's remainder, at its centroid.
		return h*h/2*Trigamma(a+1+h/3) - Log1pMinusX(t)
	}
	return LogGamma(b) - LogGamma(a) - h*Digamma(a)
}
