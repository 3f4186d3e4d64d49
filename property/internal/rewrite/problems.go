// Package rewrite changes problems and distributions in ways whose effect is known, so that a
// law can compare the answers before and after. No function changes its argument, and each
// returns nil for one that it does not apply to.
package rewrite

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/property/internal/reference"
)

// Reworded states the same density in other words: scopes and edges run backwards, and a
// precision stands for a covariance or the reverse.
func Reworded(p model.Problem) model.Problem {
	switch p := p.(type) {
	case *model.FactorGraph:
		g := *p
		g.Factors = nil
		for _, f := range p.Factors {
			g.Factors = append(g.Factors, reversed(f, p.Cardinalities))
		}
		return &g
	case *model.Ising:
		m := &model.Ising{Field: p.Field}
		for _, e := range p.Edges {
			m.Edges = append(m.Edges, model.Edge{I: e.J, J: e.I, Coupling: e.Coupling})
		}
		return m
	case *model.Gaussian:
		return &model.Gaussian{Mean: p.Mean, Precision: inverse(p.Covariance), Covariance: inverse(p.Precision)}
	}
	return nil
}

func reversed(f model.Factor, cardinalities []int) model.Factor {
	out := model.Factor{Scope: slices.Clone(f.Scope), Table: make([]float64, len(f.Table))}
	slices.Reverse(out.Scope)
	var sizes []int
	for _, v := range f.Scope {
		sizes = append(sizes, cardinalities[v])
	}
	from := 0
	for state := range reference.States(sizes) {
		to := 0
		for k, s := range slices.Backward(state) {
			to = to*sizes[k] + s
		}
		out.Table[to] = f.Table[from]
		from++
	}
	return out
}

func inverse(rows [][]float64) [][]float64 {
	var m mat.Dense
	if rows == nil || m.Inverse(dense(rows)) != nil {
		return nil
	}
	return symmetric(&m)
}

func dense(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows), slices.Concat(rows...))
}

// symmetric mirrors the lower triangle, which undoes rounding.
func symmetric(m mat.Matrix) [][]float64 {
	n, _ := m.Dims()
	rows := make([][]float64, n)
	for i := range rows {
		for j := range n {
			rows[i] = append(rows[i], m.At(max(i, j), min(i, j)))
		}
	}
	return rows
}

// Repeated states the same density with repeats: a factor on one variable becomes two equal
// ones, and any other factor or edge stands between two that have its scope and no effect.
// It adds no loop that carries information, so message passing is not disturbed either.
func Repeated(p model.Problem) model.Problem {
	switch p := p.(type) {
	case *model.FactorGraph:
		g := *p
		g.Factors = nil
		for _, f := range p.Factors {
			if len(f.Scope) == 1 {
				root := model.Factor{Scope: f.Scope, Table: slices.Clone(f.Table)}
				vec.Sqrt(root.Table, f.Table)
				g.Factors = append(g.Factors, root, root)
			} else {
				ones := model.Factor{Scope: f.Scope, Table: slices.Repeat([]float64{1}, len(f.Table))}
				g.Factors = append(g.Factors, ones, f, ones)
			}
		}
		return &g
	case *model.Ising:
		m := &model.Ising{Field: p.Field}
		for _, e := range p.Edges {
			idle := model.Edge{I: e.I, J: e.J}
			m.Edges = append(m.Edges, idle, e, idle)
		}
		return m
	}
	return nil
}

// Shifted moves log p* by some thousands of nats and leaves KL as it was: with constant factors,
// with a lone spin that its field pins, or with a count that no coefficient affects.
func Shifted(p model.Problem) model.Problem {
	switch p := p.(type) {
	case *model.FactorGraph:
		g := *p
		constant := model.Factor{Scope: []int{}, Table: []float64{1e-300}}
		g.Factors = slices.Concat(p.Factors, slices.Repeat([]model.Factor{constant}, 8))
		return &g
	case *model.Ising:
		return &model.Ising{Field: append(slices.Clone(p.Field), 5000), Edges: p.Edges}
	case *model.GLM:
		if g := *p; p.Likelihood.Type == model.Poisson {
			g.X, g.Y = append(slices.Clone(p.X), make([]float64, p.Coefficients())), append(slices.Clone(p.Y), 1000)
			return &g
		}
	}
	return nil
}
