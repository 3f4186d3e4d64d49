package special

import "math"

// asymptotic is the argument from which Stirling's series is exact to rounding.
const asymptotic = 10

// stirling[k] is B₂ₙ/(2n(2n − 1)) for n = k + 1, the coefficient of x^(1−2n) in log Γ(x).
var stirling = [...]float64{
	1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156, -3617.0 / 122400,
}

// LogGamma is log Γ(x) for x > 0.
func LogGamma(x float64) float64 {
	if x < smallestNormal {
		return -Log(x)
	}
	value, _ := math.Lgamma(x)
	return value
}

// StirlingError is log Γ(x) less Stirling's formula (x − ½)·log x − x + ½·log 2π, for x > 0.
func StirlingError(x float64) float64 {
	if x < asymptotic {
		return LogGamma(x) - (x-0.5)*Log(x) + x - Log2Pi/2
	}
	w, sum := 1/(x*x), 0.0
	for k := len(stirling) - 1; k >= 0; k-- {
		sum = sum*w + stirling[k]
	}
	return sum / x
}

// Digamma is ψ(x), the derivative of log Γ, for x > 0.
func Digamma(x float64) float64 {
	x, steps := climb(x)
	return math.Log(x) + digammaTail(x) - steps
}

// DigammaMinusLog is ψ(x) − log x for x > 0, with full relative accuracy for large x.
func DigammaMinusLog(x float64) float64 {
	if x < asymptotic {
		return Digamma(x) - Log(x)
	}
	return digammaTail(x)
}

// climb raises x to the asymptotic range by ψ(x + 1) = ψ(x) + 1/x, two steps a division.
func climb(x float64) (raised, steps float64) {
	if !(x >= 0) {
		return math.NaN(), 0
	}
	for ; x < asymptotic; x += 2 {
		steps += (2*x + 1) / (x * (x + 1))
	}
	return x, steps
}

func digammaTail(x float64) float64 {
	r := 1 / x
	w := r * r
	return -0.5*r - w*(1.0/12-w*(1.0/120-w*(1.0/252-w*(1.0/240-w*(1.0/132-w*(691.0/32760-w*(1.0/12-w*3617/8160)))))))
}

// Trigamma is ψ′(x) for x > 0.
func Trigamma(x float64) float64 {
	if !(x >= 0) {
		return math.NaN()
	}
	steps := 0.0
	for ; x < asymptotic; x++ {
		steps += 1 / (x * x)
	}
	return steps + (1+TrigammaExcess(x)/x)/x
}

// LogGammaRatio is log Γ(x + h) − log Γ(x) for positive x and x + h, accurate for large x.
func LogGammaRatio(x, h float64) float64 {
	y := x + h
	if min(x, y) < asymptotic {
		return LogGamma(y) - LogGamma(x)
	}
	t := h / x
	return h*math.Log(y) + x*Log1pMinusX(t) - 0.5*math.Log1p(t) + (StirlingError(y) - StirlingError(x))
}

// LogBeta is log B(a, b) for positive a and b.
func LogBeta(a, b float64) float64 {
	a, b = min(a, b), max(a, b)
	if a < asymptotic {
		return LogGamma(a) - LogGammaRatio(b, a)
	}
	remainder := StirlingError(a) + StirlingError(b) - StirlingError(a+b)
	return (Log2Pi-math.Log(b))/2 + remainder - (a-0.5)*math.Log1p(b/a) - b*math.Log1p(a/b)
}

// MultiLogGamma is the log of the multivariate gamma function Γ_d(x), for x > (d − 1)/2.
func MultiLogGamma(x float64, d int) float64 {
	sum := float64(d*(d-1)) / 4 * math.Log(math.Pi)
	for i := range d {
		sum += LogGamma(x - float64(i)/2)
	}
	return sum
}

// MultiDigamma is Σ ψ(x − i/2) over i < d, the derivative of MultiLogGamma.
func MultiDigamma(x float64, d int) float64 {
	sum := 0.0
	for i := range d {
		sum += Digamma(x - float64(i)/2)
	}
	return sum
}

// TrigammaExcess is x²·(ψ′(x) − 1/x) for x > 0, which falls from 1 to ½.
func TrigammaExcess(x float64) float64 {
	if x < asymptotic {
		return 1 - x + x*x*Trigamma(x+1)
	}
	w, sum := 1/(x*x), 0.0
	for k := len(stirling) - 1; k >= 0; k-- {
		sum = sum*w + stirling[k]*float64((2*k+1)*(2*k+2))
	}
	return 0.5 + sum/x
}
