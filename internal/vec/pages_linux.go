package vec

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Long returns n zeros that will be swept many times. From 4 MiB it asks for huge pages, with
// which a sweep does not stall at each page boundary.
func Long(n int) []float64 {
	x := make([]float64, n)
	if n >= 1<<19 {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), 8*n)
		toBoundary := -uintptr(unsafe.Pointer(&x[0])) % uintptr(os.Getpagesize())
		_ = unix.Madvise(bytes[toBoundary:], unix.MADV_HUGEPAGE) // only advice
	}
	return x
}
