// Package nudge moves a distribution one parameter at a time, to test whether it is a local
// optimum of a score that is known only by its values.
package nudge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/vibench/vibench/dist"
)

// Directions is the number of ways in which Move can move a block; 0 for a type it does not know.
func Directions(block dist.Distribution) int {
	switch d := block.(type) {
	case dist.Categorical:
		if len(d.P) <= 2 {
			return len(d.P) - 1
		}
		return len(d.P)
	case dist.Normal, dist.LogNormal, dist.Gamma:
		return 2
	case dist.SpikeSlab:
		return 3
	case dist.Dirichlet:
		return len(d.Alpha)
	case dist.MVNormal:
		return 2 * len(d.Mean)
	case dist.NormalWishart:
		return 2*len(d.Mean) + 2
	}
	return 0
}

// Move returns the block moved by t along a direction. Units follow the block's own scale: a
// mean moves by t standard deviations, and a positive parameter or an odds by a factor eᵗ.
func Move(block dist.Distribution, direction int, t float64) dist.Distribution {
	factor := math.Exp(t)
	switch d := block.(type) {
	case dist.Categorical:
		return dist.Categorical{P: tilt(d.P, direction, t)}
	case dist.Normal:
		if direction == 0 {
			return dist.Normal{Mean: d.Mean + t*d.SD, SD: d.SD}
		}
		return dist.Normal{Mean: d.Mean, SD: d.SD * factor}
	case dist.LogNormal:
		return dist.LogNormal(Move(dist.Normal(d), direction, t).(dist.Normal))
	case dist.Gamma:
		if direction == 0 {
			return dist.Gamma{Shape: d.Shape, Rate: d.Rate * math.Exp(t/math.Sqrt(1+d.Shape))}
		}
		return dist.Gamma{Shape: d.Shape * factor, Rate: d.Rate * factor}
	case dist.SpikeSlab:
		if direction == 2 {
			d.Inclusion = tilt([]float64{d.Inclusion, 1 - d.Inclusion}, 0, t)[0]
			return d
		}
		slab := Move(dist.Normal{Mean: d.Mean, SD: d.SD}, direction, t).(dist.Normal)
		return dist.SpikeSlab{Inclusion: d.Inclusion, Mean: slab.Mean, SD: slab.SD}
	case dist.Dirichlet:
		alpha := slices.Clone(d.Alpha)
		alpha[direction] *= math.Exp(t / math.Sqrt(1+alpha[direction]))
		return dist.Dirichlet{Alpha: alpha}
	case dist.MVNormal:
		n := len(d.Mean)
		if direction >= n {
			return dist.MVNormal{Mean: d.Mean, Covariance: stretch(d.Covariance, direction-n, factor)}
		}
		mean := slices.Clone(d.Mean)
		floats.AddScaled(mean, t/math.Sqrt(d.Covariance[direction][direction]), d.Covariance[direction])
		return dist.MVNormal{Mean: mean, Covariance: d.Covariance}
	case dist.NormalWishart:
		return moveNormalWishart(d, direction, t)
	}
	return block
}

func moveNormalWishart(d dist.NormalWishart, direction int, t float64) dist.NormalWishart {
	switch n := len(d.Mean); {
	case direction < n:
		d.Mean = slices.Clone(d.Mean)
		d.Mean[direction] += t / math.Sqrt(d.MeanPrecision*d.DOF*d.Scale[direction][direction])
	case direction < 2*n:
		d.Scale = stretch(d.Scale, direction-n, math.Exp(t/math.Sqrt(1+d.DOF)))
	case direction == 2*n:
		d.MeanPrecision *= math.Exp(t)
	default: // more degrees of freedom at the same mean
		dof := float64(n-1) + (d.DOF-float64(n-1))*math.Exp(t)
		for i := range n {
			d.Scale = stretch(d.Scale, i, math.Sqrt(d.DOF/dof))
		}
		d.DOF = dof
	}
	return d
}

// tilt multiplies the odds of state k by eᵗ. A point mass has no finite odds to multiply, so
// it gives up a share that grows with t.
func tilt(p []float64, k int, t float64) []float64 {
	moved := slices.Clone(p)
	switch share := t * t / (1 + t*t) / 2; {
	case p[k] == 0 && t > 0:
		moved[k] = share
	case p[k] == 1 && t < 0 && len(p) == 2:
		moved[1-k] = share
	default:
		moved[k] *= math.Exp(t)
	}
	floats.Scale(1/floats.Sum(moved), moved)
	return moved
}

// stretch scales row and column i of a symmetric matrix.
func stretch(m [][]float64, i int, factor float64) [][]float64 {
	out := make([][]float64, len(m))
	for r, row := range m {
		out[r] = slices.Clone(row)
		out[r][i] *= factor
	}
	floats.Scale(factor, out[i])
	return out
}
