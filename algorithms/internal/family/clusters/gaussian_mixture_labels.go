package clusters

import (
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/algorithms/meanfield"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/vec"
)

// Clustering is the coordinates of a mixture, with what a search over labellings needs.
type Clustering interface {
	meanfield.Coordinates
	// Seed starts afresh, with only that many components in use.
	Seed(source *rand.Rand, active int)
	// Labels gives each point's likeliest component and its next likeliest.
	Labels() (first, second []int)
	// Assign makes q the posterior given these labels.
	Assign(labels []int)
	// Distances gives the squared distance from a point to each of the others listed, with
	// every column in its own unit.
	Distances(dst []float64, from int, others []int)
	// Thin returns the coordinates of that many random points. Their Parameters serve here too.
	Thin(source *rand.Rand, points int) Clustering
}

func (m *mixture) Labels() (first, second []int) {
	m.pass.prepare(m.q, 1)
	m.pass.reserve(1)
	first, second = make([]int, 0, len(m.x)), make([]int, 0, len(m.x))
	for _, panel := range m.data.panels {
		logits, _ := m.pass.logits(panel, 0)
		for i := range panel.Cols {
			best, next, top, below := 0, 0, math.Inf(-1), math.Inf(-1)
			for k := range m.q {
				if v := logits.At(k, i); v > top {
					best, next, top, below = k, best, v, top
				} else if v > below {
					next, below = k, v
				}
			}
			first, second = append(first, best), append(second, next)
		}
	}
	return first, second
}

func (m *mixture) Assign(labels []int) {
	d := len(m.centre)
	ends := make([]int, len(m.q)+1)
	for _, k := range labels {
		ends[k+1]++
	}
	for k := range m.q {
		ends[k+1] += ends[k]
	}
	rows := vec.NewMatrix(len(labels), d)
	for i, k := range labels {
		vec.Sub(rows.Row(ends[k]), m.x[i], m.centre)
		ends[k]++
	}
	s, start := newSummary(d), 0
	for k, end := range ends[:len(m.q)] {
		own := vec.View(end-start, d, rows.Data[start*d:])
		s.count, start = float64(own.Rows), end
		clear(s.mean)
		for i := range own.Rows {
			vec.Axpy(s.mean, 1/s.count, own.Row(i))
		}
		for i := range own.Rows {
			vec.Sub(own.Row(i), own.Row(i), s.mean)
		}
		s.scatter = linalg.QR(own)
		m.condition(&m.q[k], &s)
	}
	m.changed()
}

func (m *mixture) Distances(dst []float64, from int, others []int) {
	for at, i := range others {
		var square float64
		for j, unit := range m.unit {
			gap := (m.x[i][j] - m.x[from][j]) / unit
			square += gap * gap
		}
		dst[at] = square
	}
}

func (m *mixture) Thin(source *rand.Rand, points int) Clustering {
	thin := &mixture{centre: m.centre, unit: m.unit, prior: m.prior}
	for range points {
		thin.x = append(thin.x, m.x[source.IntN(len(m.x))])
	}
	thin.start(len(m.q), source)
	return thin
}
