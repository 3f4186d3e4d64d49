package main

var spins = []definition{
	{"AddTwoProducts(dst, base, a, x, b, y)", "sets dst = base + a·x + b·y.",
		func(dst, base, a, x, b, y vector) { dst.set(fma(b, y, fma(a, x, base))) }},
	{"SpinKL(theta, m, phi, target)", "returns Σ KL(q‖t) over spins, where q has natural parameter θ and mean m = tanh θ, and t has φ and target.",
		func(theta, m, phi, target vector) reduction {
			// KL = log cosh φ − log cosh θ − m·(φ − θ), and log cosh x = |x| − log(1 + |tanh x|).
			far := add(logRatioOfSizes(abs(m), abs(target)), sub(sub(abs(phi), mul(m, phi)), sub(abs(theta), mul(m, theta))))
			// For a short step that cancels. Half of the symmetric KL, with its first correction, does not.
			step := sub(phi, theta)
			near := mul(mul(step, sub(target, m)), fma(mul(m, step), 1.0/6, 0.5))
			return sum(abs(choose(less(3e-4, abs(step)), far, near)))
		}},
}

// logRatioOfSizes is log((1 + a)/(1 + b)) for a and b in [0, 1]. That is 2·atanh s with
// s = (a − b)/(2 + a + b), and since |s| ≤ ⅓, 16 terms of its series reach the last bit.
func logRatioOfSizes(a, b expr) expr {
	series := make([]float64, 16)
	for k := range series {
		series[k] = 2 / float64(2*k+1)
	}
	s := div(sub(a, b), add(add(a, b), 2))
	return mul(s, polynomial(mul(s, s), series...))
}
