package main

var divergence = []definition{
	{"Deviance(p, q)", "returns Σ (p·log(p/q) − p + q) without cancellation, or a non-finite value if a p/q is out of range.",
		func(p, q vector) reduction {
			// A term is q·((1 + t)·log(1 + t) − t) for t = (p − q)/q, or near 0 its series. The floor
			// under the logarithm acts only where its factor is 0.
			t := choose(equal(p, q), 0, div(sub(p, q), q))
			far := sub(mul(logFinite(larger(add(t, 1), 0x1p-60)), add(t, 1)), t)
			near := mul(polynomial(t, 1./2, -1./6, 1./12, -1./20, 1./30, -1./42, 1./56, -1./72, 1./90, -1./110, 1./132), mul(t, t))
			return sumOfProducts(choose(less(0.0625, abs(t)), far, near), q)
		}},
	{"SumOfGaps(x, y)", "returns Σ (x − y), which keeps its digits where x is near y.",
		func(x, y vector) reduction { return sum(sub(x, y)) }},
}
