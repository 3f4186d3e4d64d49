package cubature

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/vec"
)

// fan integrates a density whose edges and ridges lie in planes through the origin. Those planes
// cut space into cones, and in each u = Σ aₖ·edgeₖ with aₖ = exp(sₖ − exp(−sₖ)). An edge of any
// sharpness and a tail of any weight are then features of width 1 in s.
//
// Such an integrand is analytic in a strip about each axis at once, so its Fourier transform falls
// with the 1-norm of the frequency. The rule is the lattice that suits that: 4d cubic grids of four
// times the step, shifted by multiples of (1, 3, …, 2d − 1)/4d. In 4 dimensions it needs a
// sixteenth of the points of one cubic grid.
type fan struct {
	*integrand
	wedges []*wedge
	// source shifts each rule, which makes the errors of the wedges independent.
	source *rand.Rand
	// logUnit is about log Z, and floor the share of it that one end of an axis may leave out.
	logUnit, floor float64
	// decay is the length in s over which the heaviest tail falls by e.
	decay float64
	// blurred is the share that lies so far past the Horizon that rounding moves a wall by more than
	// its width. That matters only if the walls leave no open cone.
	blurred float64
	// node maps s to a, within limits. partition is nil if the wedges do not overlap.
	node      func(s float64) node
	limits    [2]float64
	partition *partition
	method    string
	// The pending points, with their Jacobians and their indices on each axis.
	points, jacobians, values []float64
	indices                   [][maxFan]int32
}

// wedge is one cone, with the state of its rule.
type wedge struct {
	apex  [maxFan]float64
	edges vec.Matrix
	// creases meet at the apex, which is that vertex of a partition.
	creases   []int
	vertex    int
	peaks     []peak
	logVolume float64
	lo, hi    [maxFan]float64
	step      float64
	// sums has the mass, then the statistics' powers times it. previous is from the rule before.
	sums, previous []float64
	// beyond estimates what lies outside the bounds.
	beyond float64
	// slabs has the size-weighted mass at each node of each axis.
	slabs [maxFan][]float64
}

const (
	// maxFan is the largest dimension that a fan can afford.
	maxFan = 4
	// fanBatch is about the number of points in one call of the density.
	fanBatch = 8192
	// firstStep is the step that a wedge refines from.
	firstStep = 1.1
	// nearest is an s below which nothing is left.
	nearest = -3.5
)

func newFan(g *integrand, logZ float64) *fan {
	g.left = 2 * g.Budget // No other method does as well where a fan is needed.
	return &fan{integrand: g, source: rng.New(0, rng.Score), logUnit: logZ, decay: max(1, -math.Log(Horizon)/math.Log(g.Remote))}
}

// refineFan integrates over the cones between the walls.
func refineFan(g *integrand, logZ, goal float64) (Result, error) {
	d := g.dimension
	f := newFan(g, logZ)
	cells := simplices(g.Walls, g.left/(3<<(3*d)))
	f.method, f.limits, f.blurred = "cubature, lattice rules on cones", [2]float64{nearest, math.Log(farthest) / 2}, math.Pow(g.Remote, 1.3)
	f.node = func(s float64) node {
		inner := math.Exp(-s)
		a := math.Exp(s - inner)
		return node{a, a * (1 + inner)}
	}
	for _, c := range cells {
		if vec.Max(c.falls()) == 0 {
			f.blurred = 0
		}
		if len(c) == d {
			f.wedges = append(f.wedges, f.newWedge(c))
		}
	}
	return f.refine(goal)
}

// refine advances the wedges with the largest errors until the whole is within goal.
func (f *fan) refine(goal float64) (Result, error) {
	result := f.result(math.NaN(), make([]float64, 2*len(f.Statistics)))
	f.floor = goal / float64(4*f.dimension*len(f.wedges))
	budget := f.left
	for pending := f.wedges; len(pending) > 0; {
		for i, w := range pending {
			// An error takes two rounds, so a first that would use most of the budget is given up.
			if spent := budget - f.left; w.sums == nil && spent > budget/8 && spent/i*len(pending) > budget*3/4 {
				return result, nil
			}
			if err := f.advance(w); errors.Is(err, errBudget) {
				return result, nil
			} else if err != nil {
				return result, err
			}
		}
		result, pending = f.review(goal)
	}
	return result, nil
}

// newWedge scales each edge to the nearest feature along it, and bounds it to take in the modes.
func (f *fan) newWedge(c cell) *wedge {
	w := &wedge{edges: vec.NewMatrix(len(c), len(c)), step: firstStep}
	falls := c.falls()
	for k, e := range c {
		rate, reach := 0.0, math.Inf(1)
		for _, slope := range e.slopes {
			rate += math.Abs(slope) / 2
		}
		for j, x := range e.direction {
			extent := 0.0
			for _, m := range f.Modes {
				extent = max(extent, math.Abs(m.Center[j])+5*m.Width(j))
			}
			rate, reach = max(rate, math.Abs(x)/f.Scales[j]), min(reach, extent/math.Abs(x))
		}
		vec.DivBy(w.edges.Row(k), e.direction, rate)
		w.lo[k], w.hi[k] = nearest, max(2, math.Log(rate*min(reach, float64(30+f.Walls.Rows)/falls[k])))
	}
	w.logVolume, _ = mat.LogDet(linalg.Dense(w.edges))
	return w
}

// review adds the wedges up, and lists those to refine. A wedge's error is its distance from its
// rule before, and independent errors add in squares.
func (f *fan) review(goal float64) (result Result, pending []*wedge) {
	total := make([]float64, 1+2*len(f.Statistics))
	read := func(sums []float64) Result {
		powers := slices.Clone(sums[1:])
		vec.DivBy(powers, powers, sums[0])
		return f.result(f.logUnit+math.Log(sums[0]), powers)
	}
	beyond, size := 0.0, 0.0
	for _, w := range f.wedges {
		vec.Add(total, total, w.sums)
		beyond += w.beyond
	}
	for i := 0; i < len(total); i += 2 {
		size += total[i]
	}
	if result = read(total); f.wedges[0].previous == nil {
		return result, f.wedges
	}
	gaps, other := make([]float64, len(f.wedges)), make([]float64, len(total))
	for i, w := range f.wedges {
		vec.Sub(other, w.previous, w.sums)
		vec.Add(other, other, total)
		gaps[i] = min(1, f.distance(result, read(other))+w.unseen())
	}
	gap := linalg.Norm(gaps)
	result.LogZ.Error, result.LogZ.Method = 1.5*gap+beyond/size+f.blurred, f.method
	enough := max(goal/math.Sqrt(float64(len(gaps))), vec.Max(gaps)/4)
	for i, w := range f.wedges {
		if gap > goal && gaps[i] >= enough {
			pending = append(pending, w)
		}
	}
	return result, pending
}

// advance applies the next finer rule, over bounds that are wide enough.
func (f *fan) advance(w *wedge) error {
	w.previous, w.step = w.sums, w.step/1.25
	for {
		if err := f.apply(w); err != nil || !f.rebound(w) {
			return err
		}
	}
}

// rebound moves each end to where the integrand ceases to matter. It reports whether one moved
// outwards, so that the rule must be applied again.
func (f *fan) rebound(w *wedge) (widened bool) {
	d := f.dimension
	spacing := w.step / float64(d)
	// A rule that has not yet seen the shape may not narrow the bounds.
	seen := w.previous != nil && math.Abs(w.sums[0]-w.previous[0]) < w.sums[0]/4+f.floor && w.unseen() == 0
	w.beyond = 0
	inner := 1.0
	if f.partition != nil {
		inner = f.decay
	}
	for k, slabs := range w.slabs[:d] {
		for _, end := range [2]struct {
			at           *float64
			limit, decay float64
		}{{&w.lo[k], f.limits[0], inner}, {&w.hi[k], f.limits[1], f.decay}} {
			outwards := math.Copysign(1, end.limit)
			tail := vec.Sum(slabs[:min(d, len(slabs))]) * end.decay / w.step
			if w.beyond += tail; tail > f.floor && *end.at != end.limit {
				*end.at += outwards * min(max(1, end.decay*math.Log(tail/f.floor)/2), 2+math.Abs(*end.at)/2)
				*end.at, widened = outwards*min(outwards**end.at, outwards*end.limit), true
			} else if seen {
				spent := 0
				for sum := slabs[0]; spent < len(slabs)/2-d && sum*end.decay < f.floor/4; sum += slabs[spent] {
					spent++
				}
				*end.at -= outwards * spacing * float64(max(0, spent-d-1))
			}
			slices.Reverse(slabs)
		}
	}
	return widened
}

// apply sums the rule of the wedge's step.
func (f *fan) apply(w *wedge) error {
	d := f.dimension
	period, spacing := 4*d, w.step/float64(d)
	var nodes [maxFan][]node
	for k := range d {
		for s := w.lo[k] + spacing*f.source.Float64(); s < w.hi[k]; s += spacing {
			nodes[k] = append(nodes[k], f.node(s))
		}
		w.slabs[k] = make([]float64, len(nodes[k]))
	}
	w.sums = make([]float64, 1+2*len(f.Statistics))
	f.points, f.jacobians, f.indices = f.points[:0], f.jacobians[:0], f.indices[:0]
	var (
		shift int
		index [maxFan]int32
		walk  func(k int, base [maxFan]float64, jacobian float64) error
	)
	walk = func(k int, base [maxFan]float64, jacobian float64) (err error) {
		edge, u := w.edges.Row(k), base
		for i := shift * (2*k + 1) % period; i < len(nodes[k]) && err == nil; i += period {
			n := nodes[k][i]
			for j, x := range edge {
				u[j] = base[j] + n.z*x
			}
			if index[k] = int32(i); k < d-1 {
				err = walk(k+1, u, jacobian*n.jacobian)
				continue
			}
			f.points, f.jacobians, f.indices = append(f.points, u[:d]...), append(f.jacobians, jacobian*n.jacobian), append(f.indices, index)
		}
		if err == nil && len(f.indices) >= fanBatch {
			return f.flush(w)
		}
		return err
	}
	for shift = range period {
		if err := walk(0, w.apex, 1); err != nil {
			return err
		}
	}
	return f.flush(w)
}

// flush adds the pending points to the wedge's sums.
func (f *fan) flush(w *wedge) error {
	d, count := f.dimension, len(f.indices)
	f.values = slices.Grow(f.values[:0], count)[:count]
	if err := f.evaluate(vec.View(count, d, f.points), f.values); err != nil {
		return err
	}
	vec.Log(f.jacobians, f.jacobians)
	vec.Add(f.values, f.values, f.jacobians)
	vec.ExpSum(f.values, f.values, w.logVolume+float64(d)*math.Log(4*w.step)-math.Log(float64(4*d))-f.logUnit)
	if f.partition != nil {
		f.partition.share(w, vec.View(count, d, f.points), f.values)
		f.left -= int(float64(count) * f.partition.cost())
	}
	var inverse [maxFan]float64
	for j, unit := range f.unit {
		inverse[j] = 1 / unit
	}
	for i, weight := range f.values {
		if weight < faintest {
			continue
		}
		sized := weight
		w.sums[0] += weight
		for j, u := range f.points[i*d:][:d] {
			x := (u - f.origin[j]) * inverse[j]
			switch first := weight * x; f.Statistics[j].Order {
			case 1:
				w.sums[1+2*j], sized = w.sums[1+2*j]+first, sized+math.Abs(first)
			case 2:
				w.sums[1+2*j], w.sums[2+2*j], sized = w.sums[1+2*j]+first, w.sums[2+2*j]+first*x, sized+first*x
			}
		}
		for k, index := range f.indices[i][:d] {
			w.slabs[k][index] += sized
		}
	}
	f.points, f.jacobians, f.indices = f.points[:0], f.jacobians[:0], f.indices[:0]
	return nil
}
