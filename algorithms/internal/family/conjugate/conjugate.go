// Package conjugate holds the mean-field updates of the Gaussian linear families, whose targets
// have closed forms. design.go has what the regressions share.
package conjugate

import "github.com/vibench/vibench/algorithms/meanfield"

// Schedules and searches ask for these at run time, where a method that was renamed would go unnoticed.
var (
	_ meanfield.Solver = (*gaussian)(nil)
	_ meanfield.Ridged = (*gaussian)(nil)
	_ meanfield.Solver = (*regression)(nil)
	_ meanfield.Ridged = (*factorized)(nil)
	_ meanfield.Nudger = (*spikeSlab)(nil)
	_ Selection        = (*spikeSlab)(nil)
)
