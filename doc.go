// Package vibench is a benchmark and verification harness for variational inference. It knows
// the exact posterior, so it judges a fit by its true KL.
//
// This package holds no code. Start with package bench to race algorithms, package property to
// check one against the laws, and package model for the problems.
package vibench
