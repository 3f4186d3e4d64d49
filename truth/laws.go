package truth

import (
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// marginalOf describes a variable by its law.
func marginalOf(v model.Variable, law dist.Scalar) Marginal {
	mean, variance := law.Moments()
	m := Marginal{Variable: v, Mean: mean, SD: math.Sqrt(variance), Law: law}
	switch law := law.(type) { // The square of a standard deviation may be out of range.
	case dist.Normal:
		m.SD = law.SD
	case dist.Gamma:
		m.SD = math.Sqrt(law.Shape) / law.Rate
	}
	return m
}

// matchedNormals is the product of normals with the moments of the unconstrained variables, or
// nil if one of those does not exist.
func matchedNormals(normals []dist.Normal) dist.Distribution {
	product := dist.Product{Factors: make([]dist.Distribution, len(normals))}
	for i, n := range normals {
		if product.Factors[i] = n; n.Validate() != nil {
			return nil
		}
	}
	return product
}

// normalsOf has the moments of each marginal.
func normalsOf(marginals []Marginal) []dist.Normal {
	normals := make([]dist.Normal, len(marginals))
	for i, m := range marginals {
		normals[i] = dist.Normal{Mean: m.Mean, SD: m.SD}
	}
	return normals
}

// normalMixture collects the law of a variable that is normal given another, node by node.
type normalMixture dist.Mixture

func (m *normalMixture) add(weight, mean, sd float64) {
	if normal := (dist.Normal{Mean: mean, SD: sd}); weight > 0 && normal.Validate() == nil {
		m.Weights, m.Components = append(m.Weights, weight), append(m.Components, normal)
	}
}

// law is nil if nothing was added.
func (m *normalMixture) law() dist.Scalar {
	if len(m.Weights) == 0 {
		return nil
	}
	vec.DivBy(m.Weights, m.Weights, vec.Sum(m.Weights))
	law, _ := dist.AsScalar(dist.Mixture(*m))
	return law
}

// exponentiate is the law of eᵘ.
func exponentiate(u dist.Scalar) dist.Scalar {
	if normal, ok := u.(dist.Normal); ok {
		return dist.LogNormal(normal)
	}
	return exponentiated{u}
}

// exponentiated is the law of eᵘ for a u that is not normal.
type exponentiated struct {
	Log dist.Scalar `json:"log"`
}

func (exponentiated) Type() string                     { return "exponentiated" }
func (exponentiated) Dimension() int                   { return 1 }
func (e exponentiated) Validate() error                { return e.Log.Validate() }
func (e exponentiated) Quantile(p float64) float64     { return special.Exp(e.Log.Quantile(p)) }
func (e exponentiated) Rand(source *rand.Rand) float64 { return special.Exp(e.Log.Rand(source)) }

func (e exponentiated) Entropy() float64 {
	mean, _ := e.Log.Moments()
	return e.Log.Entropy() + mean
}

func (e exponentiated) LogProb(x float64) float64 {
	if !(x > 0) {
		return math.Inf(-1)
	}
	return e.Log.LogProb(special.Log(x)) - special.Log(x)
}

func (e exponentiated) CDF(x float64) float64 {
	if !(x > 0) {
		return 0
	}
	return e.Log.CDF(special.Log(x))
}

func (e exponentiated) Support() (lo, hi float64) {
	lo, hi = e.Log.Support()
	return special.Exp(lo), special.Exp(hi)
}

func (e exponentiated) Moments() (mean, variance float64) {
	first, second := logMeanExp(e.Log, 1), logMeanExp(e.Log, 2)
	mean, variance = math.NaN(), math.NaN()
	if !math.IsInf(first, 1) {
		mean = special.Exp(first)
	}
	if !math.IsInf(second, 1) {
		variance = mean * mean * math.Expm1(max(0, second-2*first))
	}
	return mean, variance
}
