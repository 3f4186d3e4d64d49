package dist

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/internal/special"
)

// Prepare does d's factorisations and sums once. Draws have no density and give an error.
func Prepare(d Distribution) (Joint, error) {
	if c, ok := d.(Categorical); ok {
		return newCategoricalJoint(c.P), nil
	}
	if s, ok := AsScalar(d); ok {
		return scalarJoint{s}, nil
	}
	switch d := d.(type) {
	case interface{ joint() Joint }:
		return d.joint(), nil
	case Mixture:
		return d.joint()
	case Product:
		return d.joint()
	}
	return nil, fmt.Errorf("a distribution of type %s has no density", d.Type())
}

// Density is a log density together with what it is relative to. Only densities with as many
// atoms compare: a mass is infinitely more than a density.
type Density struct {
	Log float64
	// Atoms counts the coordinates in which Log is of a mass, not of a density: the discrete
	// ones, and those that the others fix, as on a simplex or in a symmetric matrix.
	Atoms int
}

// DensityAt is j.LogProb(x) with its count of atoms.
func DensityAt(j Joint, x []float64) Density {
	switch j := j.(type) {
	case interface{ density([]float64) Density }:
		return j.density(x)
	case categoricalJoint, treeJoint:
		return Density{j.LogProb(x), len(x)}
	case dirichletJoint:
		return Density{j.LogProb(x), 1}
	case *wishartJoint:
		return Density{j.LogProb(x), len(j.Scale) * (len(j.Scale) - 1) / 2}
	case *normalWishartJoint:
		return Density{j.LogProb(x), len(j.Mean) * (len(j.Mean) - 1) / 2}
	}
	return Density{Log: j.LogProb(x)}
}

// plus adds a weighted term of a mixture.
func (d Density) plus(logWeight float64, term Density) Density {
	term.Log += logWeight
	switch {
	case math.IsInf(term.Log, -1):
		return d
	case math.IsInf(d.Log, -1) || term.Atoms > d.Atoms:
		return term
	case term.Atoms == d.Atoms:
		d.Log = special.LogAddExp(d.Log, term.Log)
	}
	return d
}

type scalarJoint struct {
	s Scalar
}

func (j scalarJoint) LogProb(x []float64) float64 { return j.s.LogProb(x[0]) }

func (j scalarJoint) Rand(source *rand.Rand, dst []float64) { dst[0] = j.s.Rand(source) }

func (j scalarJoint) density(x []float64) Density { return scalarDensity(j.s, x[0]) }

func scalarDensity(s Scalar, x float64) Density {
	switch s := s.(type) {
	case scalarMixture:
		return s.density(x, true)
	case Categorical, Poisson:
		return Density{s.LogProb(x), 1}
	case SpikeSlab:
		if x == 0 {
			return Density{s.LogProb(x), 1}
		}
	}
	return Density{Log: s.LogProb(x)}
}
