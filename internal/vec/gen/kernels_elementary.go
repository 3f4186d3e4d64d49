package main

var elementary = []definition{
	{"Exp(dst, x)", "sets dst = eˣ, within 1 ulp.", func(dst, x vector) { dst.set(exp(x)) }},
	{"ExpSum(dst, x, shift)", "sets dst = exp(x + shift) and returns its sum.",
		func(dst, x vector, shift scalar) reduction {
			e := exp(add(x, shift))
			dst.set(e)
			return sum(e)
		}},
	{"expBelow(x, top, total)", "replaces x by exp(x − top) and adds that to total.",
		func(x, top, total vector) {
			e := exp(sub(x, top))
			x.set(e)
			total.set(add(total, e))
		}},
	{"invertTotals(total, top)", "replaces total by 1/total and returns Σ (top + log total).",
		func(total, top vector) reduction {
			total.set(div(1, total))
			return sum(add(log(total), top))
		}},
	{"Log(dst, x)", "sets dst = log x, within 1 ulp.", func(dst, x vector) { dst.set(log(x)) }},
	{"DotLog(w, x)", "returns Σ w·log x, where a term with w = 0 is 0.",
		func(w, x vector) reduction { return sumOfProducts(choose(equal(w, 0), 0, log(x)), w) }},
	{"Log1p(dst, x)", "sets dst = log(1 + x).", func(dst, x vector) { dst.set(log1p(x)) }},
	{"Tanh(dst, x)", "sets dst = tanh x.", func(dst, x vector) { dst.set(tanh(x)) }},
	{"Sigmoid(dst, x)", "sets dst = 1/(1 + e⁻ˣ).", func(dst, x vector) {
		_, sigmoid := logistic(x)
		dst.set(sigmoid)
	}},
	{"Softplus(dst, x)", "sets dst = log(1 + eˣ).", func(dst, x vector) {
		softplus, _ := logistic(x)
		dst.set(softplus)
	}},
	{"SoftplusSigmoid(softplus, sigmoid, x)", "sets softplus = log(1 + eˣ) and its slope sigmoid = 1/(1 + e⁻ˣ).",
		func(softplus, sigmoid, x vector) {
			value, slope := logistic(x)
			softplus.set(value)
			sigmoid.set(slope)
		}},
	{"Digamma(dst, x)", "sets dst = ψ(x) for x ≥ 0, and NaN below.", func(dst, x vector) { dst.set(digamma(x)) }},
	{"ExpDigamma(dst, x, shift)", "sets dst = exp(ψ(x) + shift) for x ≥ 0, and NaN below. It takes no logarithm.",
		func(dst, x vector, shift scalar) {
			y, rest := reduceDigamma(x)
			dst.set(mul(exp(sub(shift, rest)), y))
		}},
}
