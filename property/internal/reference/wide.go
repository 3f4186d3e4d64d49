package reference

import (
	"math"
	"math/big"
	"sync"
)

// precision is enough that a textbook formula which cancels 30 digits still has 25 left.
const precision = 192

// wide is a finite number of that precision. Operations return new values.
type wide struct{ f *big.Float }

func blank() *big.Float { return new(big.Float).SetPrec(precision) }

func exact(x float64) wide     { return wide{blank().SetFloat64(x)} }
func (a wide) add(b wide) wide { return wide{blank().Add(a.f, b.f)} }
func (a wide) sub(b wide) wide { return wide{blank().Sub(a.f, b.f)} }
func (a wide) mul(b wide) wide { return wide{blank().Mul(a.f, b.f)} }
func (a wide) div(b wide) wide { return wide{blank().Quo(a.f, b.f)} }
func (a wide) half() wide      { return wide{blank().SetMantExp(a.f, -1)} }

func (a wide) float() float64 {
	x, _ := a.f.Float64()
	return x
}

var (
	one  = exact(1)
	log2 = sync.OnceValue(func() wide { return logNearOne(exact(2)) })
)

func (a wide) log() wide {
	power := a.f.MantExp(nil)
	if m := (wide{blank().SetMantExp(a.f, -power)}); m.float() < math.Sqrt2/2 {
		power--
	}
	return logNearOne(wide{blank().SetMantExp(a.f, -power)}).add(log2().mul(exact(float64(power))))
}

// logNearOne sums log x = 2(z + z³/3 + …), for z = (x − 1)/(x + 1).
func logNearOne(x wide) wide {
	power := x.sub(one).div(x.add(one)).f
	square, sum, term, k := blank().Mul(power, power), blank(), blank(), blank()
	for odd := int64(1); power.Sign() != 0 && power.MantExp(nil) > -precision; odd += 2 {
		sum.Add(sum, term.Quo(power, k.SetInt64(odd)))
		power.Mul(power, square)
	}
	return wide{sum.Add(sum, sum)}
}

// expMinus is e⁻ˣ for x ≥ 0.
func expMinus(x wide) wide {
	halvings := max(0, x.f.MantExp(nil)+4)
	small, sum, term := wide{blank().SetMantExp(x.f, -halvings)}, one, one
	for k := 1.0; k < 30; k++ {
		term = term.mul(small).div(exact(-k))
		sum = sum.add(term)
	}
	for range halvings {
		sum = sum.mul(sum)
	}
	return sum
}

// bernoulli holds B₂, B₄, … as fractions.
var bernoulli = [][2]float64{
	{1, 6}, {-1, 30}, {1, 42}, {-1, 30}, {5, 66}, {-691, 2730}, {7, 6}, {-3617, 510}, {43867, 798}, {-174611, 330},
}

// logGamma gives log Γ(x) − ½ log 2π, a constant that cancels in every divergence, and ψ(x).
// It shifts x past 30, where Stirling's series is good to 1e-29.
func logGamma(x wide) (value, digamma wide) {
	product, reciprocals := one, exact(0)
	for ; x.float() < 30; x = x.add(one) {
		product, reciprocals = product.mul(x), reciprocals.add(one.div(x))
	}
	log := x.log()
	value = x.sub(one.half()).mul(log).sub(x).sub(product.log())
	digamma = log.sub(one.div(x).half()).sub(reciprocals)
	power := one
	for k, b := range bernoulli {
		n := float64(2*k + 2)
		power = power.div(x.mul(x))
		term := exact(b[0]).div(exact(b[1] * n)).mul(power)
		value, digamma = value.add(term.mul(x).div(exact(n-1))), digamma.sub(term)
	}
	return value, digamma
}

type matrix [][]wide

func exactMatrix(rows [][]float64) matrix {
	m := make(matrix, len(rows))
	for i, row := range rows {
		for _, x := range row {
			m[i] = append(m[i], exact(x))
		}
	}
	return m
}

// invert gives the inverse and the log determinant of a positive definite matrix, by
// Gauss–Jordan elimination in place.
func invert(rows [][]float64) (matrix, wide) {
	m, determinant := exactMatrix(rows), one
	for k := range m {
		pivot := m[k][k]
		determinant, m[k][k] = determinant.mul(pivot), one
		for j := range m {
			m[k][j] = m[k][j].div(pivot)
		}
		for i := range m {
			if factor := m[i][k]; i != k {
				m[i][k] = exact(0)
				for j := range m {
					m[i][j] = m[i][j].sub(factor.mul(m[k][j]))
				}
			}
		}
	}
	return m, determinant.log()
}

// form is Σ m[i][j]·entry(i, j).
func (m matrix) form(entry func(i, j int) wide) wide {
	sum := exact(0)
	for i := range m {
		for j := range m {
			sum = sum.add(m[i][j].mul(entry(i, j)))
		}
	}
	return sum
}

// distance is (a − b)ᵀ·m·(a − b).
func (m matrix) distance(a, b []float64) wide {
	return m.form(func(i, j int) wide { return exact(a[i]).sub(exact(b[i])).mul(exact(a[j]).sub(exact(b[j]))) })
}
