package main

var logarithmKernels = []definition{
	{"Log(dst, x)", "sets dst = log x, within 1 ulp.", func(dst, x vector) { dst.set(log(x)) }},
	{"DotLog(w, x)", "returns Σ w·log x, where a term with w = 0 is 0.",
		func(w, x vector) reduction { return sumOfProducts(choose(equal(w, 0), 0, log(x)), w) }},
	{"Log1p(dst, x)", "sets dst = log(1 + x).", func(dst, x vector) { dst.set(log1p(x)) }},
	{"Digamma(dst, x)", "sets dst = ψ(x) for x ≥ 0, and NaN below.", func(dst, x vector) { dst.set(digamma(x)) }},
}
