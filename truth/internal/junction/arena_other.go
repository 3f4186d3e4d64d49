//go:build !linux

package junction

// newArena returns memory that is valid until release.
func newArena(cells int) (arena []float64, release func()) {
	return make([]float64, cells), func() {}
}
