// Package nonconjugate holds the mean-field updates of the families whose targets have no closed
// form, so that each factor is kept normal. A family's file gives E log p*; normal_factors.go climbs
// it one factor at a time, and normal_joint.go all at once.
package nonconjugate
