package cubature

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/vec"
)

// order is the number of nodes in a panel. The rule is Gauss–Lobatto: with a node at each end
// of a panel, an edge cannot hide between two panels.
const order = 17

// lobattoRule is on [0, 1]. modes[k] gives the Legendre coefficient of degree 7, 8, 15 or 16.
type lobattoRule struct {
	nodes, weights [order]float64
	modes          [4][order]float64
}

var lobatto = sync.OnceValue(func() (r lobattoRule) {
	const n = order - 1
	for i := range order {
		var p [order]float64 // the Legendre polynomials at x
		x := -math.Cos(math.Pi * float64(i) / n)
		for range 20 {
			p[0], p[1] = 1, x
			for k := 1.0; k < n; k++ {
				p[int(k)+1] = ((2*k+1)*x*p[int(k)] - k*p[int(k)-1]) / (k + 1)
			}
			x -= (x*p[n] - p[n-1]) / (order * p[n])
		}
		r.nodes[i], r.weights[i] = (x+1)/2, 1/(n*order*p[n]*p[n])
		for k, degree := range [4]int{7, 8, 15, 16} {
			r.modes[k][i] = r.weights[i] * p[degree] * math.Sqrt(float64(2*degree+1))
		}
	}
	return r
})

// panel is an interval of t ∈ [−1, 1]. Its sums and error are in units of exp(peak).
type panel struct {
	lo, hi float64
	logs   [order]float64
	peak   float64
	err    float64
	// sums has the mass, its size-weighted sum, and the powers of the statistics.
	sums []float64
}

// nested integrates one axis at a time, each by adaptive bisection, so that an edge or a ridge
// costs only a few more panels on each line that crosses it.
type nested struct {
	*integrand
	rule  lobattoRule
	frame Frame
	// logTolerance bounds the error of a panel, as an integral over z.
	logTolerance float64
	// modes are in z. Panels start with an end at each.
	modes [][]float64
	z, u  []float64
	// levels holds the scratch space of each axis.
	levels []level
	points vec.Matrix
}

type level struct {
	panels, next []panel
	spare        [][]float64
	breaks       []float64
	// inner holds, for each node, the expectations over the later axes.
	inner vec.Matrix
}

// refineNested tightens the tolerance until two results agree to within goal.
func refineNested(g *integrand, frame Frame, goal float64) (Result, error) {
	d, width := g.dimension, 2+2*len(g.Statistics)
	n := &nested{integrand: g, rule: lobatto(), frame: frame, z: make([]float64, d), u: make([]float64, d), points: vec.NewMatrix(order, d)}
	for range d {
		n.levels = append(n.levels, level{inner: vec.NewMatrix(order, width)})
	}
	for _, m := range g.Modes[:min(len(g.Modes), [...]int{200, 12, 4}[d-1])] {
		z := make([]float64, d)
		frame.whiten(z, m.Center)
		n.modes = append(n.modes, z)
	}
	logDet, means := linalg.LogDetTriangular(frame.Factor), make([]float64, width)
	result, logZ := g.result(math.NaN(), means[2:]), g.Modes[0].logMass()
	for share := 1e-4; share > 1e-13; share /= 50 {
		before, previous := g.left, result
		n.logTolerance = math.Log(share) + logZ - logDet
		logMass, err := n.line(0, 0, means)
		if errors.Is(err, errBudget) {
			break
		} else if err != nil {
			return Result{}, err
		}
		logZ = logMass + logDet
		result = g.result(logZ, means[2:])
		gap := g.distance(result, previous)
		result.LogZ.Error, result.LogZ.Method = max(2*gap, share), "cubature, nested Gauss–Lobatto rules"
		if max(gap, share) <= goal || before-g.left > g.left {
			break
		}
	}
	return result, nil
}

// line integrates over z[axis:] with the earlier axes fixed, and returns the log of the mass.
// It fills means in the layout of panel.sums. logWeight is how much the outer axes magnify it.
func (n *nested) line(axis int, logWeight float64, means []float64) (float64, error) {
	l := &n.levels[axis]
	// z = scale·sinh(2t/(1 − t²)). Far out on the earlier axes, features lie far out on this one.
	scale := max(1, linalg.Norm(n.z[:axis])/2)
	l.breaks = append(l.breaks[:0], -1, 1)
	for _, mode := range n.modes {
		s := math.Asinh(mode[axis] / scale)
		l.breaks = append(l.breaks, s/(1+math.Hypot(1, s)))
	}
	slices.Sort(l.breaks)
	l.breaks = slices.Compact(l.breaks)
	l.panels = l.panels[:0]
	for i, hi := range l.breaks[1:] {
		l.panels = append(l.panels, panel{lo: l.breaks[i], hi: hi})
	}
	for split := true; split; {
		for i := range l.panels {
			if p := &l.panels[i]; p.sums == nil {
				if err := n.fill(p, axis, scale, logWeight); err != nil {
					return 0, err
				}
			}
		}
		split = l.split(n.logTolerance - logWeight)
	}

	peak := l.panels[l.highest()].peak
	clear(means)
	for i := range l.panels {
		p := &l.panels[i]
		if !math.IsInf(p.peak, -1) {
			vec.Axpy(means, math.Exp(p.peak-peak), p.sums)
		}
		l.spare = append(l.spare, p.sums)
	}
	mass := means[0]
	if mass > 0 {
		vec.DivBy(means, means, mass)
	}
	return peak + math.Log(mass), nil
}

func (l *level) highest() (best int) {
	for i := range l.panels {
		if l.panels[i].peak > l.panels[best].peak {
			best = i
		}
	}
	return best
}

// split halves the panels whose error is too large, and those beside a peak so narrow that the
// nodes may have missed its top. It reports whether there were any.
func (l *level) split(logTolerance float64) bool {
	const narrowest, steep = 1e-13, 8
	best := l.highest()
	top := &l.panels[best]
	k := max(0, slices.Index(top.logs[:], top.peak))
	drop := top.peak - max(l.logAt(best, k-2), l.logAt(best, k+2))
	hidden := drop > steep && top.peak+2*drop > logTolerance
	l.next = l.next[:0]
	for i := range l.panels {
		p := &l.panels[i]
		beside := i == best || i == best-1 && k == 0 || i == best+1 && k == order-1
		if p.hi-p.lo > narrowest && (hidden && beside || p.err > math.Exp(logTolerance-p.peak)) {
			middle := (p.lo + p.hi) / 2
			l.next, l.spare = append(l.next, panel{lo: p.lo, hi: middle}, panel{lo: middle, hi: p.hi}), append(l.spare, p.sums)
		} else {
			l.next = append(l.next, *p)
		}
	}
	l.panels, l.next = l.next, l.panels
	return len(l.panels) > len(l.next)
}

// logAt is the log of the integrand at node k of panel i, where k may spill into a neighbour.
func (l *level) logAt(i, k int) float64 {
	if k < 0 {
		i, k = i-1, k+order-1
	} else if k >= order {
		i, k = i+1, k-order+1
	}
	if i < 0 || i >= len(l.panels) {
		return math.Inf(-1)
	}
	return l.panels[i].logs[k]
}

// fill evaluates a panel and sums it.
func (n *nested) fill(p *panel, axis int, scale, logWeight float64) error {
	l := &n.levels[axis]
	var z, logJacobian, values [order]float64
	for k, x := range n.rule.nodes {
		t := p.lo + (p.hi-p.lo)*x
		room := (1 - t) * (1 + t)
		if grown := math.Exp(2 * t / room); room > 0 && max(grown, 1/grown)*scale < farthest {
			z[k] = scale * (grown - 1/grown) / 2
			logJacobian[k] = scale * (grown + 1/grown) * (1 + t*t) / (room * room)
		}
	}
	vec.Log(logJacobian[:], logJacobian[:])
	clear(l.inner.Data)
	innermost := axis == n.dimension-1
	clear(n.z[axis:])
	n.frame.place(n.u, n.z)
	base := n.u[axis]
	if innermost {
		for k := range order {
			copy(n.points.Row(k), n.u)
			n.points.Set(k, axis, base+n.frame.Factor.At(axis, axis)*z[k])
		}
		if err := n.evaluate(n.points, values[:]); err != nil {
			return err
		}
	}
	for k := range order {
		if p.logs[k] = math.Inf(-1); math.IsInf(logJacobian[k], -1) {
			continue
		}
		u, means := base+n.frame.Factor.At(axis, axis)*z[k], l.inner.Row(k)
		if !innermost {
			n.z[axis] = z[k]
			size := n.addPowers(means, axis, u)
			var err error
			if values[k], err = n.line(axis+1, logWeight+logJacobian[k]+math.Log((1+size)*(p.hi-p.lo)), means); err != nil {
				return err
			}
		}
		means[0] = 1
		means[1] += n.addPowers(means, axis, u)
		p.logs[k] = values[k] + logJacobian[k]
	}
	l.sum(p, &n.rule)
	return nil
}

// addPowers writes those of the statistics on one axis, and returns their size.
func (n *nested) addPowers(means []float64, axis int, u float64) (total float64) {
	for s := range n.Statistics {
		if n.Statistics[s].Axis == axis {
			var size float64
			means[2+2*s], means[3+2*s], size = n.powers(s, u)
			total += size
		}
	}
	return total
}

// sum applies the rule. The error is the size of the last Legendre coefficients, discounted
// where they are falling fast, since the rule is exact to twice their degree.
func (l *level) sum(p *panel, rule *lobattoRule) {
	if last := len(l.spare) - 1; last >= 0 {
		p.sums, l.spare = l.spare[last], l.spare[:last]
		clear(p.sums)
	} else {
		p.sums = make([]float64, l.inner.Cols)
	}
	if p.peak = vec.Max(p.logs[:]); math.IsInf(p.peak, -1) {
		return
	}
	var (
		values       [order]float64
		coefficients [4]float64
	)
	vec.ExpSum(values[:], p.logs[:], -p.peak)
	for k, value := range values {
		if value == 0 {
			continue
		}
		value *= p.hi - p.lo
		means := l.inner.Row(k)
		for i, mean := range means {
			p.sums[i] += rule.weights[k] * value * mean
		}
		for m := range coefficients {
			coefficients[m] += rule.modes[m][k] * value * (1 + means[1])
		}
	}
	middle, tail := math.Abs(coefficients[0])+math.Abs(coefficients[1]), math.Abs(coefficients[2])+math.Abs(coefficients[3])
	if tail > 1e-14*(p.sums[0]+p.sums[1]) {
		p.err = tail * min(1, 4*tail/middle) / 4
	}
}
