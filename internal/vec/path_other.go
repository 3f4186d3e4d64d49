//go:build !amd64 || purego

package vec

// hasAssembly is a constant so that the compiler drops every call of an assembly function.
const hasAssembly = false
