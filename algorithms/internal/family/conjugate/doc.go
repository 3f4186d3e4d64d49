// Package conjugate holds the mean-field updates of the Gaussian linear families, whose targets
// have closed forms. design.go has what the regressions share.
package conjugate
