package main

var logisticKernels = []definition{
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
}
