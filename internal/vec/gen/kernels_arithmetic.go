package main

var arithmeticKernels = []definition{
	{"Dot(x, y)", "returns Σ x·y.", func(x, y vector) reduction { return sumOfProducts(x, y) }},
	{"Sum(x)", "returns Σ x.", func(x vector) reduction { return sum(x) }},
	{"Max(x)", "returns the largest element that is not NaN, or −Inf if there is none.",
		func(x vector) reduction { return maximum(x) }},
	{"Min(x)", "returns the smallest element that is not NaN, or +Inf if there is none.",
		func(x vector) reduction { return minimum(x) }},
	{"Fill(dst, a)", "sets every element of dst to a.", func(dst vector, a scalar) { dst.set(a) }},
	{"Axpy(y, a, x)", "adds a·x to y.", func(y vector, a scalar, x vector) { y.set(fma(a, x, y)) }},
	{"Scale(dst, a, x)", "sets dst = a·x.", func(dst vector, a scalar, x vector) { dst.set(mul(a, x)) }},
	{"Shift(dst, a, x)", "sets dst = a + x.", func(dst vector, a scalar, x vector) { dst.set(add(a, x)) }},
	{"DivBy(dst, x, a)", "sets dst = x/a.", func(dst, x vector, a scalar) { dst.set(div(x, a)) }},
	{"Add(dst, x, y)", "sets dst = x + y.", func(dst, x, y vector) { dst.set(add(x, y)) }},
	{"Sub(dst, x, y)", "sets dst = x − y.", func(dst, x, y vector) { dst.set(sub(x, y)) }},
	{"Mul(dst, x, y)", "sets dst = x·y.", func(dst, x, y vector) { dst.set(mul(x, y)) }},
	{"Div(dst, x, y)", "sets dst = x/y.", func(dst, x, y vector) { dst.set(div(x, y)) }},
	{"MulAdd(dst, x, y)", "adds x·y to dst.", func(dst, x, y vector) { dst.set(fma(x, y, dst)) }},
	{"Maximum(dst, x, y)", "sets dst = x where x > y, and y elsewhere.",
		func(dst, x, y vector) { dst.set(larger(x, y)) }},
	{"Sqrt(dst, x)", "sets dst = √x.", func(dst, x vector) { dst.set(sqrt(x)) }},
	{"AxpyDot(y, a, x, z)", "adds a·x to y and returns Σ y·z, in one pass.",
		func(y vector, a scalar, x, z vector) reduction {
			stream(1024, z)
			updated := fma(a, x, y)
			y.set(updated)
			return sumOfProducts(updated, z)
		}},
	{"addSquare(dst, a, x)", "adds a·x² to dst.",
		func(dst vector, a scalar, x vector) { dst.set(fma(a, mul(x, x), dst)) }},
	{"addSquares(dst, a, x, y)", "adds a·(x² + y²) to dst.",
		func(dst vector, a scalar, x, y vector) { dst.set(fma(a, fma(x, x, mul(y, y)), dst)) }},
}
