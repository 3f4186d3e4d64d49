package truth

import (
	"math"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// squares is a sum of squared residuals, reduced to no more rows than columns:
//
//	‖y − Xβ‖² = rest + ‖c − R(β − anchor)‖².
//
// The anchor is near the least-squares fit and the residuals at it are taken in twice the
// working precision, so that a large offset in y cancels before anything is rounded.
type squares struct {
	r         linearMap
	anchor, c []float64
	rest      float64
}

// rowSource fills row i of X and returns y_i.
type rowSource func(i int, x []float64) float64

// rowsOf is the source of a design's own rows.
func rowsOf(x [][]float64, y []float64) rowSource {
	return func(i int, row []float64) float64 {
		copy(row, x[i])
		return y[i]
	}
}

// newSquares reduces n rows by QR, in memory that does not grow with n. A column that lies
// within a share slack of the span of those before it is left out of the anchor.
func newSquares(rows rowSource, n, d int, slack float64) *squares {
	s := &squares{anchor: make([]float64, d)}
	if n <= d {
		x := vec.NewMatrix(n, d)
		for i := range n {
			s.c = append(s.c, rows(i, x.Row(i)))
		}
		s.r = newLinearMap(x)
		return s
	}
	s.reduce(rows, n)
	fit, size := s.fit(slack), 0.0
	for j, beta := range fit {
		size += math.Abs(beta) * s.r.norms[j]
	}
	if size > 30*math.Sqrt(s.rest) {
		s.anchor = fit
		s.reduce(rows, n)
	}
	return s
}

// reduce factorises X beside the residuals at the anchor.
func (s *squares) reduce(rows rowSource, n int) {
	d := len(s.anchor)
	anchored := linalg.Norm(s.anchor) > 0
	r, band := vec.NewMatrix(d+1, d+1), vec.NewMatrix(min(n, max(1024, d)), d+1)
	for lo := 0; lo < n; lo += band.Rows {
		height := min(band.Rows, n-lo)
		for i := range height {
			row := band.Row(i)
			if row[d] = rows(lo+i, row[:d]); anchored {
				row[d] = residual(row[d], row[:d], s.anchor)
			}
		}
		linalg.UpdateQR(r, band.Slice(0, height, 0, d+1))
	}
	s.r, s.c, s.rest = newLinearMap(r.Slice(0, d, 0, d).Clone()), make([]float64, d), r.At(d, d)*r.At(d, d)
	for i := range s.c {
		s.c[i] = r.At(i, d)
	}
}

// fit is the least-squares β, for a triangular R. Columns within slack keep their anchor.
func (s *squares) fit(slack float64) []float64 {
	beta := make([]float64, len(s.anchor))
	for j := len(beta) - 1; j >= 0; j-- {
		if row := s.r.Row(j); math.Abs(row[j]) > slack*s.r.norms[j] {
			beta[j] = (s.c[j] - vec.Dot(row[j+1:], beta[j+1:])) / row[j]
		}
	}
	vec.Add(beta, beta, s.anchor)
	return beta
}

// at is ‖y − Xβ‖².
func (s *squares) at(beta []float64) float64 {
	shift := make([]float64, len(s.anchor))
	vec.Sub(shift, beta[:len(shift)], s.anchor)
	sum := s.rest
	for i, c := range s.c {
		e := residual(c, s.r.Row(i), shift)
		sum += e * e
	}
	return sum
}

// conditioning estimates the error that rounding in R leaves in log det RᵀR and in the log of the
// residual sum, given the norms of the rows of R⁻¹.
func (s *squares) conditioning(inverseNorms []float64) float64 {
	return dist.Rounded(0, vec.Dot(s.r.norms, inverseNorms)).Error
}

// residual is y − x·β in twice the working precision.
func residual(y float64, x, beta []float64) float64 {
	var sum special.Sum
	sum.Add(y)
	for j, v := range x {
		sum.AddProduct(-v, beta[j])
	}
	return sum.Value()
}
