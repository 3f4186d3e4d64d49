package cubature

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/vec"
)

const (
	// maxVertices bounds the sets of d creases.
	maxVertices = 2000
	// sharpness is half the power at which a share falls with the volume of a rule's cells. Less
	// leaves each rule more that it cannot resolve, and more makes edges of the shares themselves.
	sharpness = 3
	// vertexBatch is the number of points whose shares are worked out at once, within the cache.
	vertexBatch = 256
)

// partition shares a density with creases among their vertices, the points where d of them meet.
// About a vertex, the residuals t = Normal·u + Offset of its creases are coordinates, and a rule in
// s = asinh t resolves those creases at any distance. Its cells have volume Π√(1 + t²)/|det|, and
// each vertex takes a share in proportion to a negative power of that. So a rule's share vanishes
// at every crease that it would step over.
type partition struct {
	dimension int
	normals   vec.Matrix
	offsets   []float64
	// strengths has |det|^(2·sharpness) for each set of d creases, in lexicographic order.
	strengths []float64
	// Scratch: the points as columns, (1 + t²)^−sharpness for each crease, and a sum for each depth.
	columns, nearness, sums []float64
}

// hasVertices reports whether the creases have vertices, and few enough. In two dimensions, nested
// rules are as quick and miss less.
func (g *integrand) hasVertices() bool {
	d, m := g.dimension, len(g.Creases)
	return g.Ridged && d > 2 && d <= maxFan && m >= d && combin.GeneralizedBinomial(float64(m), float64(d)) <= maxVertices
}

// refineVertices integrates with one two-sided wedge on each vertex.
func refineVertices(g *integrand, logZ, goal float64) (Result, error) {
	d, m := g.dimension, len(g.Creases)
	p := &partition{
		dimension: d, normals: vec.NewMatrix(m, d),
		columns: make([]float64, d*vertexBatch), nearness: make([]float64, m*vertexBatch), sums: make([]float64, d*vertexBatch),
	}
	for i, c := range g.Creases {
		copy(p.normals.Row(i), c.Normal)
		p.offsets = append(p.offsets, c.Offset)
	}
	f := newFan(g, logZ)
	f.partition, f.method, f.limits = p, "cubature, lattice rules on the vertices of the ridges", [2]float64{-math.Log(Horizon), math.Log(Horizon)}
	f.blurred = g.Remote
	f.node = func(s float64) node { return node{math.Sinh(s), math.Cosh(s)} }
	for _, creases := range combin.Combinations(m, d) {
		w := p.newWedge(creases)
		if w == nil {
			p.strengths = append(p.strengths, math.Inf(-1))
			continue
		}
		f.wedges, p.strengths = append(f.wedges, w), append(p.strengths, -2*sharpness*w.logVolume)
		w.vertex = len(p.strengths) - 1
	}
	vec.ExpSum(p.strengths, p.strengths, -vec.Max(p.strengths))
	masses := make([]float64, len(g.Modes))
	for i, m := range g.Modes {
		for s, statistic := range g.Statistics { // A remote mode counts for more in the moments.
			_, _, size := g.powers(s, m.Center[statistic.Axis])
			masses[i] = max(masses[i], 1, size)
		}
		masses[i] *= math.Exp(min(0, m.logMass()-logZ))
	}
	for _, w := range f.wedges {
		p.foresee(w, g.Modes, masses, goal/float64(100*len(f.wedges)))
	}
	return f.refine(goal)
}

// peak is a wedge's part of a mode: its share of the integral, and its least width in s.
type peak struct{ mass, width float64 }

// foresee lists the modes of which the wedge has more than floor, and widens it to take them in.
func (p *partition) foresee(w *wedge, modes []Mode, masses []float64, floor float64) {
	d := p.dimension
	slopes, points, shares := make([]float64, d), vec.NewMatrix(2*d, d), make([]float64, 2*d)
	for at, m := range modes {
		for i := range shares { // The share may vanish at the centre, so it is taken two widths out.
			clear(slopes)
			slopes[i/2], shares[i] = float64(4*(i%2)-2), masses[at]
			m.place(points.Row(i), slopes)
		}
		p.share(w, points, shares)
		part := peak{vec.Max(shares), math.Inf(1)}
		if part.mass < floor {
			continue
		}
		for k, i := range w.creases {
			t := vec.Dot(p.normals.Row(i), m.Center) + p.offsets[i]
			// Given the other coordinates, a step along edge k is this many widths of the mode.
			copy(slopes, w.edges.Row(k))
			linalg.SolveLower(m.Factor, slopes)
			part.width = min(part.width, 1/(linalg.Norm(slopes)*math.Hypot(1, t)))
			w.lo[k], w.hi[k] = min(w.lo[k], math.Asinh(t)-2), max(w.hi[k], math.Asinh(t)+2)
		}
		w.peaks = append(w.peaks, part)
	}
}

// unseen is the mass of the peaks that the wedge's rule may have stepped over.
func (w *wedge) unseen() (mass float64) {
	for _, p := range w.peaks {
		if w.step > 2*p.width {
			mass += p.mass
		}
	}
	return mass
}

// newWedge has its apex where the creases meet. It is nil if they do not.
func (p *partition) newWedge(creases []int) *wedge {
	const parallel = 1e-10
	d := p.dimension
	w := &wedge{edges: vec.NewMatrix(d, d), creases: creases, step: firstStep}
	normals, offsets := vec.NewMatrix(d, d), make([]float64, d)
	for k, i := range creases {
		copy(normals.Row(k), p.normals.Row(i))
		// The bounds take in the origin, where a prior can hold mass that is no mode.
		origin := math.Asinh(p.offsets[i])
		offsets[k], w.lo[k], w.hi[k] = -p.offsets[i], min(-4, origin-1), max(4, origin+1)
	}
	var inverse mat.Dense
	_ = inverse.Inverse(linalg.Dense(normals).T()) // Judged below, in a way that units do not affect.
	logDet, _ := mat.LogDet(linalg.Dense(normals))
	magnification := 0.0
	for k := range d {
		copy(w.edges.Row(k), inverse.RawRowView(k))
		for j, x := range w.edges.Row(k) {
			magnification += math.Abs(x * normals.At(k, j))
		}
	}
	if w.logVolume = -logDet; math.IsInf(logDet, 0) || !(magnification < 1/parallel) {
		return nil
	}
	vec.GemvT(w.apex[:d], w.edges, offsets)
	return w
}

// cost is the work of one share, in values of the density.
func (p *partition) cost() float64 { return 0.5 + float64(len(p.strengths))/300 }

// share scales the weight of each point to the part that belongs to the wedge.
func (p *partition) share(w *wedge, points vec.Matrix, weights []float64) {
	d := p.dimension
	for lo := 0; lo < points.Rows; lo += vertexBatch {
		n := min(vertexBatch, points.Rows-lo)
		columns, nearness, sums := vec.View(d, n, p.columns), vec.View(p.normals.Rows, n, p.nearness), vec.View(d, n, p.sums)
		vec.Transpose(columns, points.Slice(lo, lo+n, 0, d))
		for i, offset := range p.offsets {
			vec.Fill(nearness.Row(i), offset)
		}
		vec.Gemm(nearness, 1, p.normals, columns, 1)
		t := nearness.Data[:nearness.Rows*n]
		vec.Mul(t, t, t)
		vec.Log1p(t, t)
		vec.Scale(t, -sharpness, t)
		vec.Exp(t, t)
		p.total(sums, nearness, 0, 0, p.strengths)
		own := sums.Row(1)
		vec.Fill(own, p.strengths[w.vertex])
		for _, i := range w.creases {
			vec.Mul(own, own, nearness.Row(i))
		}
		for i, total := range sums.Row(0) {
			weights[lo+i] *= own[i] / max(total, math.SmallestNonzeroFloat64)
		}
	}
}

// total sums strength·Π nearness by Horner's rule into one row of sums, over the ways to choose the
// creases from that depth on, none before first. It returns the strengths that it has not used.
func (p *partition) total(sums, nearness vec.Matrix, depth, first int, strengths []float64) []float64 {
	sum, m := sums.Row(depth), nearness.Rows
	if depth == p.dimension-1 {
		vec.GemvT(sum, nearness.Slice(first, m, 0, nearness.Cols), strengths[:m-first])
		return strengths[m-first:]
	}
	clear(sum)
	for i := first; i <= m-p.dimension+depth; i++ {
		strengths = p.total(sums, nearness, depth+1, i+1, strengths)
		vec.MulAdd(sum, nearness.Row(i), sums.Row(depth+1))
	}
	return strengths
}
