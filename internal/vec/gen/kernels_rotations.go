package main

var rotationsKernels = []definition{
	{"Givens(c, s, r, x)", "sets c and s to the rotation that takes (r, x) to (√(r² + x²), 0), and r to that root. Where the root is below 2⁻⁵⁰⁰, the rotation is the identity.",
		func(c, s, r, x vector) {
			square := fma(r, r, mul(x, x))
			root, negligible := sqrt(square), less(square, 0x1p-1000)
			inverse := div(1, root)
			c.set(choose(negligible, 1, mul(r, inverse)))
			s.set(choose(negligible, 0, mul(x, inverse)))
			r.set(root)
		}},
	{"Rotate(x, y, c, s)", "replaces (x, y) by (c·x + s·y, c·y − s·x).",
		func(x, y, c, s vector) {
			first, second := fma(c, x, mul(s, y)), sub(mul(c, y), mul(s, x))
			x.set(first)
			y.set(second)
		}},
	{"Shares(total, a, b)", "sets total = log(eᵃ + eᵇ), and replaces a and b by eᵃ and eᵇ as shares of that sum.",
		func(total, a, b vector) {
			small := exp(or(sub(a, b), signBit))
			major := div(1, add(small, 1))
			minor, behind := mul(small, major), less(a, b)
			total.set(add(larger(a, b), logFinite(add(small, 1))))
			a.set(choose(behind, minor, major))
			b.set(choose(behind, major, minor))
		}},
}
