package truth

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/truth/partition"
)

// With its parameters integrated out, a component that holds the m points of a set S weighs
//
//	f(S) = (α)_m · (κ/(κ + m))^(d/2) · Γ_d((ν + m)/2)/Γ_d(ν/2) · det(Ψ⁻¹Ψ_S)^(−(ν + m)/2)
//
// where Ψ is the prior's covariance and Ψ_S the posterior's. All labellings share the factor
// (πᵈ·det Ψ)^(−n/2)/(Kα)_n.

func (j mixtureJudge) posterior(ctx context.Context, options Options) (*Posterior, error) {
	n, d := len(j.X), len(j.X[0])
	covariance, ok := linalg.NewCholesky(linalg.FromRows(j.Prior.Covariance))
	if !ok {
		return nil, check.Errorf("prior.covariance", "is too near singular to factorise")
	}
	l := labelling{
		Model: partition.Model{
			Sizes: slices.Repeat([]int{1}, n), Labels: j.Components,
			NewScorer: func() partition.Scorer { return j.newSubsetTree(covariance.L).score },
		},
		groupOf: make([]int, n),
		constant: -float64(n)/2*(float64(d)*math.Log(math.Pi)+covariance.LogDet()) -
			special.LogGammaRatio(float64(j.Components)*j.Prior.Concentration, float64(n)),
		magnitude:  8 * (math.Abs(j.bySize(n)) + float64(n*d)),
		subsetCost: 12 + 2*float64(d),
		whole:      func(ctx context.Context) (float64, error) { return j.oneComponent(ctx, covariance.L) },
		items:      "points", labels: "components",
	}
	for i := range l.groupOf {
		l.groupOf[i] = i
	}
	return l.posterior(ctx, options)
}

// bySize is the part of log f that depends only on the number of points.
func (j mixtureJudge) bySize(points int) float64 {
	m, prior := float64(points), j.Prior
	sum := special.LogGammaRatio(prior.Concentration, m)
	for c := range j.X[0] {
		sum += special.LogGammaRatio((prior.DOF-float64(c))/2, m/2) - special.LogRatio(prior.MeanPrecision+m, prior.MeanPrecision)/2
	}
	return sum
}

// oneComponent is log f of all the points. Ψ_S is Ψ, plus the scatter, plus a term for the
// distance of the points' mean from the prior's.
func (j mixtureJudge) oneComponent(ctx context.Context, lower vec.Matrix) (float64, error) {
	const pointsPerCheck = 1 << 12
	n, first := float64(len(j.X)), j.X[0]
	row, mean := make([]float64, len(first)), make([]float64, len(first)) // the mean is relative to the first point
	root := lower.Transposed()
	var rise special.Sum
	for i, point := range j.X { // Welford's recurrence
		if i%pointsPerCheck == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
		vec.Sub(row, point, first)
		vec.Sub(row, row, mean)
		vec.Axpy(mean, 1/float64(i+1), row)
		vec.Scale(row, math.Sqrt(float64(i)/float64(i+1)), row)
		rise.Add(linalg.AddRow(root, row))
	}
	for c := range row {
		row[c] = math.Sqrt(j.Prior.MeanPrecision/(j.Prior.MeanPrecision+n)*n) * (first[c] - j.Prior.Mean.At(c) + mean[c])
	}
	rise.Add(linalg.AddRow(root, row))
	return j.bySize(len(j.X)) - (j.Prior.DOF+n)/2*rise.Value(), nil
}

// subsetTree evaluates f on a tree in which a child has one more point, earlier than all of
// its parent's. A node holds the residuals y = Ψ_S^(−1/2)·(x − mean_S) of the points that may
// still join, and adding one of them multiplies det Ψ_S by 1 + |y|²·κ_S/(κ_S + 1).
//
// On average a node has one such point, so a subset costs O(d). No point is ever removed, so
// rounding gathers only along one path from the root.
type subsetTree struct {
	x     [][]float64
	lower vec.Matrix
	d     int
	// These are indexed by the size of S. residuals has d values a point.
	residuals               [][]float64
	share, constant, weight []float64
	// growth holds each subset's |y|²·κ/(κ + 1), for the last point that it took.
	growth []float64
}

func (j mixtureJudge) newSubsetTree(lower vec.Matrix) *subsetTree {
	n, d := len(j.X), len(j.X[0])
	t := &subsetTree{x: j.X, lower: lower, d: d}
	for m := range n + 1 {
		kappa := j.Prior.MeanPrecision + float64(m)
		t.residuals = append(t.residuals, make([]float64, (n-m)*d))
		t.share = append(t.share, kappa/(kappa+1))
		t.constant = append(t.constant, j.bySize(m))
		t.weight = append(t.weight, (j.Prior.DOF+float64(m))/2)
	}
	for i, point := range j.X {
		y := t.residuals[0][i*d:][:d]
		for c, v := range point {
			y[c] = v - j.Prior.Mean.At(c)
		}
		linalg.SolveLower(lower, y)
	}
	return t
}

func (t *subsetTree) score(dst []float64, free int, counts []int) {
	size, rise := 0, 0.0
	for point := len(counts) - 1; point >= free; point-- {
		if counts[point] == 1 {
			rise += math.Log1p(t.add(size, point))
			size++
		}
	}
	t.growth = dst
	t.branch(size, free, 0)
	vec.Log1p(dst[1:], dst[1:])
	dst[0] = rise
	for set := 1; set < len(dst); set++ {
		dst[set] += dst[set&(set-1)]
	}
	for set, rise := range dst {
		m := size + bits.OnesCount(uint(set))
		dst[set] = t.constant[m] - t.weight[m]*rise
	}
}

// branch visits the descendants of a node to which the points before limit may be added.
func (t *subsetTree) branch(size, limit, set int) {
	var square float64
	for _, v := range t.residuals[size][:t.d] {
		square += v * v
	}
	t.growth[set|1] = t.share[size] * square
	for point := 1; point < limit; point++ {
		child := set | 1<<point
		t.growth[child] = t.add(size, point)
		t.branch(size+1, point, child)
	}
}

// add makes the child that takes a point, and returns its growth. It reflects that point's
// residual v onto the first axis, and shrinks that axis alone; nothing cancels even if v is huge.
func (t *subsetTree) add(size, point int) float64 {
	d, share := t.d, t.share[size]
	from, to := t.residuals[size], t.residuals[size+1][:point*d]
	v, pull := from[point*d:][:d], share-1
	if size == 0 {
		// Differences between points keep their digits however far away the prior's mean is.
		for i := range point {
			y := to[i*d:][:d]
			vec.Sub(y, t.x[i], t.x[point])
			linalg.SolveLower(t.lower, y)
		}
		from, pull = to, share
	}
	var square float64
	for _, c := range v {
		square += c * c
	}
	if square < 0x1p-1000 {
		copy(to, from)
		return share * square
	}
	length, stretch := math.Sqrt(square), math.Sqrt(1+share*square)
	pivot := math.Copysign(length, v[0])
	along, across := 1/(length*stretch), 1/(square+pivot*v[0])
	for at := 0; at < len(to); at += d {
		y, next := from[at:][:len(v)], to[at:][:len(v)]
		var dot float64
		for c, value := range v {
			dot += value * y[c]
		}
		turn := (dot + pivot*y[0]) * across
		next[0] = (dot + pull*square) * along
		for c := 1; c < len(v); c++ {
			next[c] = y[c] - turn*v[c]
		}
	}
	return share * square
}
