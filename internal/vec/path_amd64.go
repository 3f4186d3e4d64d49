//go:build !purego

package vec

const hasAssembly = true
