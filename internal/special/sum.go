package special

import "math"

// Sum adds numbers as if in twice the working precision, by carrying each rounding error
// along. The zero value is an empty sum.
type Sum struct {
	total, lost float64
}

// Add adds x.
func (s *Sum) Add(x float64) {
	total := s.total + x
	part := total - s.total
	s.lost += (s.total - (total - part)) + (x - part)
	s.total = total
}

// AddProduct adds a·b without rounding the product.
func (s *Sum) AddProduct(a, b float64) {
	product := float64(a * b)
	s.Add(product)
	s.lost += math.FMA(a, b, -product)
}

// Value is the sum so far.
func (s *Sum) Value() float64 {
	if math.IsInf(s.total, 0) {
		return s.total
	}
	return s.total + s.lost
}

// Tally is a Sum that also adds up the sizes of its terms, which bound the error that their
// own rounding leaves in it.
type Tally struct {
	sum       Sum
	Magnitude float64
}

// Add adds x.
func (t *Tally) Add(x float64) {
	t.sum.Add(x)
	t.Magnitude += math.Abs(x)
}

// Value is the sum so far.
func (t *Tally) Value() float64 { return t.sum.Value() }

// DifferenceOfProducts is a·b − c·d, accurate however nearly the products cancel.
func DifferenceOfProducts(a, b, c, d float64) float64 {
	cd := float64(c * d)
	if math.IsInf(cd, 0) {
		return a*b - cd
	}
	return math.FMA(a, b, -cd) - math.FMA(c, d, -cd)
}
