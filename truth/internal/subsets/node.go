package subsets

import "github.com/vibench/vibench/internal/vec"

// grid holds one matrix for each node of a batch. An element's values for all the nodes are
// contiguous, so that each step of the mathematics is one vector operation.
type grid struct {
	rows, columns int
	lanes, stride int
	data          []float64
}

// padding keeps the elements of a grid out of each other's cache sets.
const padding = 8

func newGrid(rows, columns, lanes int) grid {
	stride := lanes + padding*min(1, lanes/batch)
	return grid{rows, columns, lanes, stride, make([]float64, rows*columns*stride)}
}

func (g *grid) at(i, j int) []float64 { return g.data[(i*g.columns+j)*g.stride:][:g.lanes] }

// slice is the grid of n nodes from lo on.
func (g grid) slice(lo, n int) grid {
	g.data, g.lanes = g.data[min(lo, len(g.data)):], n
	return g
}

// mixture describes the submodels below each node of a batch. Coefficients are numbered from the
// last of the system, so that a node's own comes after those of its children.
type mixture struct {
	// factor is the upper triangular F for which FᵀF is the covariance.
	factor grid
	// vectors has the log weight, and then the mean and the inclusion of each coefficient.
	vectors grid
}

func newMixture(m, lanes int) mixture { return mixture{newGrid(m, m, lanes), newGrid(1, 1+2*m, lanes)} }

func (x *mixture) logWeight() []float64      { return x.vectors.at(0, 0) }
func (x *mixture) mean(k int) []float64      { return x.vectors.at(0, 1+2*k) }
func (x *mixture) inclusion(k int) []float64 { return x.vectors.at(0, 2+2*k) }

func (x *mixture) slice(lo, n int) mixture {
	return mixture{x.factor.slice(lo, n), x.vectors.slice(lo, n)}
}

// A level's scratch space is these runs, and then the row that is being folded in.
const (
	cosine = iota
	sine
	misfit
	shareIn
	shareOut
	root
	scratchRuns
)

func (l *level) run(name int) []float64 { return l.scratch.at(0, name) }
func (l *level) row(j int) []float64    { return l.scratch.at(0, scratchRuns+j) }

// fold rotates the level's row, from column first on, into an upper triangular matrix. In the
// columns beyond the triangle, the row keeps what the triangle cannot absorb.
func (l *level) fold(t *grid, first int) {
	c, s := l.run(cosine), l.run(sine)
	for i := first; i < t.rows; i++ {
		vec.Givens(c, s, t.at(i, i), l.row(i))
		for j := i + 1; j < t.columns; j++ {
			vec.Rotate(t.at(i, j), l.row(j), c, s)
		}
	}
}

// split makes the children's systems, and notes the squared residual that exclusion adds.
func (l *level) split(systems grid) {
	m, n := systems.rows, systems.lanes
	in, out := l.systems.slice(0, n), l.systems.slice(n, n)
	for j := range m {
		for i := range min(j+1, m-1) {
			copy(in.at(i, j), systems.at(i+1, j+1))
			copy(out.at(i, j), systems.at(i+1, j+1))
		}
		copy(l.row(j), systems.at(0, j+1))
	}
	l.fold(&out, 0)
	vec.Mul(l.run(misfit), l.row(m-1), l.row(m-1))
}

// merge mixes the children. If it is included, the node's own coefficient u is given the others
// by the first row of the system: r·u + a·others = y + a unit normal.
func (l *level) merge(systems grid, x mixture, logIn, logOut float64) {
	own, n := systems.rows-1, systems.lanes
	in, out := l.mixtures.slice(0, n), l.mixtures.slice(n, n)
	wIn, wOut, scale := l.run(shareIn), l.run(shareOut), l.run(root)
	r, y := systems.at(0, 0), systems.at(0, own+1)
	a := func(k int) []float64 { return systems.at(0, own-k) }

	vec.Log(wIn, r)
	vec.Sub(wIn, in.logWeight(), wIn)
	vec.Shift(wIn, logIn, wIn)
	vec.Shift(wOut, logOut, out.logWeight())
	vec.Axpy(wOut, -0.5, l.run(misfit))
	vec.Shares(x.logWeight(), wIn, wOut)

	// Divided by −r, the row reads u = a·others − y + noise, whose sign does not matter.
	vec.Fill(scale, -1)
	vec.Div(r, scale, r)
	mean := y
	vec.Scale(mean, -1, y)
	for k := range own {
		vec.MulAdd(mean, a(k), in.mean(k))
		vec.Mul(a(k), a(k), r)
	}
	vec.Mul(mean, mean, r)

	vec.Mul(x.mean(own), wIn, mean)
	copy(x.inclusion(own), wIn)
	for j := 1; j <= 2*own; j++ {
		vec.Mul(x.vectors.at(0, j), wIn, in.vectors.at(0, j))
		vec.MulAdd(x.vectors.at(0, j), wOut, out.vectors.at(0, j))
	}
	l.mixFactors(systems, x)
}

// mixFactors ends merge, which has left the children's shares in the level and the row divided in
// systems. The covariance is w₁·Σ₁ + w₀·Σ₀ + w₁·w₀·δδᵀ, where δ is the difference of the means.
func (l *level) mixFactors(systems grid, x mixture) {
	own, n := systems.rows-1, systems.lanes
	in, out := l.mixtures.slice(0, n), l.mixtures.slice(n, n)
	wIn, wOut, scale := l.run(shareIn), l.run(shareOut), l.run(root)
	r, mean := systems.at(0, 0), systems.at(0, own+1)
	vec.Sqrt(wIn, wIn)
	vec.Sqrt(wOut, wOut)
	for i := range own {
		last := x.factor.at(i, own)
		clear(last)
		for k := i; k < own; k++ {
			vec.Mul(x.factor.at(i, k), wIn, in.factor.at(i, k))
			vec.MulAdd(last, x.factor.at(i, k), systems.at(0, own-k))
		}
	}
	vec.Mul(x.factor.at(own, own), wIn, r)
	for i := range own {
		for k := i; k < own; k++ {
			vec.Mul(l.row(k), wOut, out.factor.at(i, k))
		}
		clear(l.row(own))
		l.fold(&x.factor, i)
	}
	vec.Mul(scale, wIn, wOut)
	for k := range own {
		vec.Sub(l.row(k), in.mean(k), out.mean(k))
		vec.Mul(l.row(k), l.row(k), scale)
	}
	vec.Mul(l.row(own), mean, scale)
	l.fold(&x.factor, 0)
}
