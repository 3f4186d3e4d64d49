package main

var exponentialKernels = []definition{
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
}
