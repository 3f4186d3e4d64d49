package cubature

import (
	"math"
	"math/bits"
	"slices"

	"github.com/vibench/vibench/internal/vec"
)

// edge is an extreme ray of a cell.
type edge struct {
	direction []float64
	// planes has a bit for each plane, of those that bound the cell, in which the edge lies.
	planes uint64
	// slopes has its product with each wall.
	slopes []float64
}

// cell is a convex cone with its apex at the origin.
type cell []edge

func newEdge(walls vec.Matrix, direction []float64, planes uint64) edge {
	const roundoff = 1e-13
	e := edge{direction, planes, make([]float64, walls.Rows)}
	for i := range e.slopes {
		slope, size := 0.0, 0.0
		for j, a := range walls.Row(i) {
			slope, size = slope+a*direction[j], size+math.Abs(a*direction[j])
		}
		if math.Abs(slope) > roundoff*size {
			e.slopes[i] = slope
		}
	}
	return e
}

// simplices tiles space with cones of d edges, each within one orthant, that no wall crosses
// where it is sharp. It returns nil if that takes more than limit.
func simplices(walls vec.Matrix, limit int) (all []cell) {
	d := walls.Cols
	var divide func(c cell, plane int)
	divide = func(c cell, plane int) {
		if len(all) > limit {
			return
		}
		wall := c.sharpestWall()
		if wall < 0 || plane == 64 {
			all = append(all, c.triangulate(d)...)
			return
		}
		for _, side := range c.cut(walls, wall, 1<<plane) {
			divide(side, plane+1)
		}
	}
	for signs := range 1 << d {
		orthant := make(cell, d)
		for j := range orthant {
			direction := make([]float64, d)
			direction[j] = float64(1 - 2*(signs>>j&1))
			orthant[j] = newEdge(walls, direction, (1<<d-1)&^(1<<j))
		}
		divide(orthant, d)
	}
	if len(all) > limit {
		return nil
	}
	return all
}

// falls gives, along each edge, the rate at which the walls that the whole cell lies behind bring
// the density down.
func (c cell) falls() []float64 {
	rates := make([]float64, len(c))
	for i := range c[0].slopes {
		if !slices.ContainsFunc(c, func(e edge) bool { return e.slopes[i] < 0 }) {
			for k, e := range c {
				rates[k] += e.slopes[i]
			}
		}
	}
	return rates
}

// sharpestWall picks, of the walls that cross the cell before the density has fallen, the one that
// hides the most of it. It returns −1 if there is none.
func (c cell) sharpestWall() int {
	// blunt is the fall, over a wall's own width, from which a rule does not notice the wall.
	const blunt = 1.0
	rates, lengths := c.falls(), make([]float64, len(c))
	for k, e := range c {
		lengths[k] = math.Sqrt(vec.Dot(e.slopes, e.slopes))
	}
	best, deepest := -1, math.Inf(-1)
	for i := range c[0].slopes {
		behind, before, depth := math.Inf(1), math.Inf(1), 0.0
		for k, e := range c {
			if slope := e.slopes[i]; slope > 0 {
				behind, depth = min(behind, rates[k]/slope), depth+slope/lengths[k]
			} else if slope < 0 {
				before, depth = min(before, -rates[k]/slope), depth+slope/lengths[k]/2
			}
		}
		if behind+before < blunt && depth > deepest {
			best, deepest = i, depth
		}
	}
	return best
}

// cut splits the cell by a wall, whose plane takes that bit: a step of the double description method.
func (c cell) cut(walls vec.Matrix, wall int, bit uint64) [2]cell {
	var before, behind, within cell
	for _, e := range c {
		switch slope := e.slopes[wall]; {
		case slope < 0:
			before = append(before, e)
		case slope > 0:
			behind = append(behind, e)
		default:
			e.planes |= bit
			within = append(within, e)
		}
	}
	for _, a := range before {
		for _, b := range behind {
			if shared := a.planes & b.planes; len(c.face(shared)) == 2 {
				direction := make([]float64, walls.Cols)
				vec.Axpy(direction, -1/a.slopes[wall], a.direction)
				vec.Axpy(direction, 1/b.slopes[wall], b.direction)
				within = append(within, newEdge(walls, direction, shared|bit))
			}
		}
	}
	return [2]cell{append(before, within...), append(behind, within...)}
}

// face keeps the edges that lie in all these planes.
func (c cell) face(planes uint64) cell {
	return slices.DeleteFunc(slices.Clone(c), func(e edge) bool { return e.planes&planes != planes })
}

// triangulate joins the first edge to the simplices of each facet that does not hold it.
func (c cell) triangulate(dimension int) (all []cell) {
	if len(c) <= dimension {
		return []cell{c}
	}
	var faces []uint64 // each known by all the planes that it lies in
	var touched uint64
	for _, e := range c {
		touched |= e.planes
	}
	for ; touched != 0; touched &= touched - 1 {
		face, planes := c.face(1<<bits.TrailingZeros64(touched)), ^uint64(0)
		for _, e := range face {
			planes &= e.planes
		}
		if len(face) < len(c) && !slices.Contains(faces, planes) {
			faces = append(faces, planes)
		}
	}
	for _, planes := range faces {
		larger := func(other uint64) bool { return other != planes && other&planes == other }
		if c[0].planes&planes == planes || slices.ContainsFunc(faces, larger) {
			continue
		}
		for _, simplex := range c.face(planes).triangulate(dimension - 1) {
			all = append(all, append(cell{c[0]}, simplex...))
		}
	}
	return all
}
