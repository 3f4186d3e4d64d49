package main

import "math"

var divergenceKernels = []definition{
	{"Deviance(p, q)", "returns Σ (p·log(p/q) − p + q) without cancellation. The result is NaN unless\nin each pair p = 0 ≤ q, or both are above 2⁻¹⁰²¹.",
		func(p, q vector) reduction {
			stream(512, p, q)
			// With r = 2ᵏ·q near p, and s = (p − r)/(p + r), log(p/q) = k·log 2 + 2·atanh s. A term is then
			// p·(k·log 2 + 2·atanh s − 2s) + s·(p − r) + q − r, in which nothing cancels when k = 0.
			k, r := nearestMultiple(p, q)
			gap := sub(p, r)
			s := div(gap, add(p, r))
			z := mul(s, s)
			// This interpolates (2·atanh(s)/s − 2)/s² at Chebyshev points, for |s| ≤ 0.201.
			series := polynomial(z,
				0.6666666666666696, 0.3999999999929388, 0.2857142884986201, 0.2222218112856853,
				0.18184697986234472, 0.1528157284825945, 0.15137730825316933)
			term := fma(p, fma(series, mul(s, z), mul(k, math.Ln2)), fma(s, gap, sub(q, r)))
			least := smaller(p, q)
			atZero := choose(equal(or(p, least), 0), q, math.NaN())
			return sum(choose(less(0x1p-1021, least), term, atZero))
		}},
	{"SumOfGaps(x, y)", "returns Σ (x − y), which keeps its digits where x is near y.",
		func(x, y vector) reduction { return sum(sub(x, y)) }},
	{"AddDistances(dst, base, w, x, y, z, a, b, c, d)", "sets dst = base + (w − a)² + (x − b)² + (y − c)² + (z − d)², and returns its least element.",
		func(dst, base, w, x, y, z vector, a, b, c, d scalar) reduction {
			var squared expr = base
			for _, gap := range []expr{sub(w, a), sub(x, b), sub(y, c), sub(z, d)} {
				squared = fma(gap, gap, squared)
			}
			dst.set(squared)
			return minimum(squared)
		}},
}

// nearestMultiple gives an integer k and r = 2ᵏ·q within a factor of 3/2 of p, for positive p and q
// that are not subnormal. It takes no division: a number's bits are nearly its logarithm.
func nearestMultiple(p, q expr) (k, r expr) {
	const (
		half     bits = 1 << (fractionBits - 1)
		exponent bits = 0xfff << fractionBits
		offset        = 1 << 11 // which keeps k's bits from being those of a negative number
	)
	biased := addBits(subBits(p, q), offset<<fractionBits+half)
	k = sub(or(shiftRight(biased, fractionBits), rounder), rounder+offset)
	return k, addBits(subBits(q, signBit), and(biased, exponent))
}
