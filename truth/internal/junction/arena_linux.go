package junction

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// mappedCells is the size from which an arena is mapped from the kernel.
const mappedCells = 1 << 19

// newArena returns memory that is valid until release. A large arena is mapped in huge pages,
// since faulting it in by small ones takes as long as the arithmetic, and goes back to the
// system at once, so that one solution's memory never adds to the next one's.
func newArena(cells int) (arena []float64, release func()) {
	if cells >= mappedCells {
		bytes, err := unix.Mmap(-1, 0, 8*cells, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // only advice
			return unsafe.Slice((*float64)(unsafe.Pointer(&bytes[0])), cells), func() { _ = unix.Munmap(bytes) }
		}
	}
	return make([]float64, cells), func() {}
}
