// Package nonconjugate holds the mean-field updates of the families whose targets have no closed
// form, so that each factor is kept normal. A family's file gives E log p*; normal_factors.go climbs
// it one factor at a time, and normal_joint.go all at once.
package nonconjugate

import "github.com/vibench/vibench/algorithms/meanfield"

// Schedules and searches ask for these at run time, where a method that was renamed would go unnoticed.
var (
	_ meanfield.Nudger   = (*normalCoordinates)(nil)
	_ meanfield.Ridged   = (*normalCoordinates)(nil)
	_ meanfield.Fallible = (*normalCoordinates)(nil)
)
