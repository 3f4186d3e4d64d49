package main

var divergence = []definition{
	{"Deviance(p, q)", "returns Σ (p·log(p/q) − p + q) without cancellation, or a non-finite value if a p/q is out of range.",
		func(p, q vector) reduction {
			// Near p = q, log(p/q) = 2 atanh v, whose first term combines exactly with q − p.
			gap := sub(p, q)
			near := less(abs(gap), mul(q, 0.0625))
			v := div(choose(near, gap, p), choose(near, add(p, q), q))
			w := mul(v, v)
			series := mul(v, fma(mul(p, w), polynomial(w, 2.0/3, 2.0/5, 2.0/7, 2.0/9, 2.0/11), gap))
			return sum(choose(equal(p, 0), q, choose(near, series, sub(mul(p, log(v)), gap))))
		}},
	{"SumOfGaps(x, y)", "returns Σ (x − y), which keeps its digits where x is near y.",
		func(x, y vector) reduction { return sum(sub(x, y)) }},
}
