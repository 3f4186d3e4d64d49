// Package clusters holds the mean-field updates of the families that give each observation a
// label. assignments.go has what they share.
package clusters

import "github.com/vibench/vibench/algorithms/meanfield"

// Schedules and searches ask for these at run time, where a method that was renamed would go unnoticed.
var (
	_ meanfield.Nudger = (*mixture)(nil)
	_ Clustering       = (*mixture)(nil)
	_ meanfield.Nudger = (*lda)(nil)
	_ Topics           = (*lda)(nil)
)
