// Package clusters holds the mean-field updates of the families that give each observation a
// label. assignments.go has what they share.
package clusters
