// Package generate makes seeded problems. The same arguments always give the same problem.
package generate

import (
	"math"

	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/model"
)

// Graph is a set of edges over N nodes.
type Graph struct {
	N     int
	Edges [][2]int
}

// Grid is a rows×columns lattice, numbered by rows.
func Grid(rows, columns int) Graph {
	g := Graph{N: rows * columns}
	for i := range g.N {
		if i%columns+1 < columns {
			g.Edges = append(g.Edges, [2]int{i, i + 1})
		}
		if i+columns < g.N {
			g.Edges = append(g.Edges, [2]int{i, i + columns})
		}
	}
	return g
}

// Chain is a path of n nodes.
func Chain(n int) Graph { return Grid(1, n) }

// Tree joins each of n nodes to a random earlier one.
func Tree(n int, seed uint64) Graph {
	source := rng.New(rng.Derive(seed, 1), rng.Data)
	g := Graph{N: n}
	for i := 1; i < n; i++ {
		g.Edges = append(g.Edges, [2]int{source.IntN(i), i})
	}
	return g
}

// Dense joins every pair of n nodes.
func Dense(n int) Graph {
	g := Graph{N: n}
	for i := range n {
		for j := range i {
			g.Edges = append(g.Edges, [2]int{j, i})
		}
	}
	return g
}

// SpinGlass draws couplings from N(0, coupling²) and fields from N(0, field²).
func SpinGlass(g Graph, coupling, field float64, seed uint64) *model.Ising {
	source := rng.New(seed, rng.Data)
	m := Ferromagnet(g, coupling)
	for i := range m.Field {
		m.Field[i] = field * source.NormFloat64()
	}
	for e := range m.Edges {
		m.Edges[e].Coupling *= source.NormFloat64()
	}
	return m
}

// Ferromagnet has one coupling on every edge and no field, so that the uniform q is stationary.
func Ferromagnet(g Graph, coupling float64) *model.Ising {
	m := &model.Ising{Field: make([]float64, g.N), Edges: make([]model.Edge, len(g.Edges))}
	for e, edge := range g.Edges {
		m.Edges[e] = model.Edge{I: edge[0], J: edge[1], Coupling: coupling}
	}
	return m
}

// Pairwise has a table on every node and edge, with log entries from N(0, 1/4) and
// N(0, coupling²). About the share zeros of the edges' entries is 0, but never those of one
// planted configuration, so Z > 0.
func Pairwise(g Graph, states int, coupling, zeros float64, seed uint64) *model.FactorGraph {
	source := rng.New(seed, rng.Data)
	table := func(size int, sd float64) []float64 {
		t := make([]float64, size)
		for k := range t {
			t[k] = math.Exp(sd * source.NormFloat64())
		}
		return t
	}
	m := &model.FactorGraph{Cardinalities: make([]int, g.N)}
	planted := make([]int, g.N)
	for i := range g.N {
		m.Cardinalities[i], planted[i] = states, source.IntN(states)
		m.Factors = append(m.Factors, model.Factor{Scope: []int{i}, Table: table(states, 0.5)})
	}
	for _, edge := range g.Edges {
		t := table(states*states, coupling)
		for k := range t {
			if source.Float64() < zeros && k != planted[edge[0]]*states+planted[edge[1]] {
				t[k] = 0
			}
		}
		m.Factors = append(m.Factors, model.Factor{Scope: []int{edge[0], edge[1]}, Table: t})
	}
	return m
}
