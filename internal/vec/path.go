package vec

import "golang.org/x/sys/cpu"

// path is one implementation of the kernels. A processor that runs one runs those before it.
type path int

const (
	pathPortable path = iota
	pathAVX2
	pathAVX512
)

// active is the path in use. Only tests change it.
var active = bestPath()

func bestPath() path {
	x86 := &cpu.X86
	switch {
	case !hasAssembly || !x86.HasAVX2 || !x86.HasFMA:
		return pathPortable
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasBMI2:
		return pathAVX512
	}
	return pathAVX2
}
