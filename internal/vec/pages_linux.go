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
		page := uintptr(os.Getpagesize())
		bytes = bytes[-uintptr(unsafe.Pointer(&x[0]))%page:]
		bytes = bytes[:uintptr(len(bytes))/page*page]
		// Both are only advice. The second drops any small pages that the heap had here; they come back as zeros.
		_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE)
		_ = unix.Madvise(bytes, unix.MADV_DONTNEED)
	}
	return x
}
