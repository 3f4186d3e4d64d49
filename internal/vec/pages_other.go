//go:build !linux

package vec

// Long returns n zeros that will be swept many times.
func Long(n int) []float64 { return make([]float64, n) }
