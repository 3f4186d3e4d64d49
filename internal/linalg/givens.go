package linalg

import (
	"math"

	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// AddRow replaces the upper triangular R by the factor of R stacked on one row, which it
// overwrites, and returns the rise of log det RᵀR. Unlike the reflections of UpdateQR, its
// rotations keep the digits of R under a row that is far larger.
func AddRow(r vec.Matrix, row []float64) (logDetRise float64) {
	for j := range row {
		if row[j] == 0 {
			continue
		}
		own, rest := r.Row(j)[j:len(row)], row[j:]
		logDetRise += special.Log1pSquare(rest[0] / own[0])
		length := math.Hypot(own[0], rest[0])
		cos, sin := own[0]/length, rest[0]/length
		for k, v := range own {
			own[k], rest[k] = cos*v+sin*rest[k], cos*rest[k]-sin*v
		}
	}
	return logDetRise
}
