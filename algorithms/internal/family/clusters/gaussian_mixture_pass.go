package clusters

import (
	"slices"

	"github.com/vibench/vibench/internal/parallel"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// points holds centred data in panels that stay in cache. A panel has one point a column,
// and a last row of ones.
type points struct {
	panels []vec.Matrix
	count  int
}

// newPoints lays out the rows at(0), …, at(n−1), less centre, for that many components.
func newPoints(n int, at func(i int) []float64, centre []float64, components int) points {
	const widest, narrowest, whitenedValues = 256, 32, 1 << 16
	d, width := len(centre), widest
	for width > narrowest && width*components*d > whitenedValues {
		width /= 2
	}
	p, storage := points{count: n}, make([]float64, n*(d+1))
	for lo := 0; lo < n; lo += width {
		panel := vec.View(d+1, min(width, n-lo), storage[lo*(d+1):])
		for i := range panel.Cols {
			for j, v := range at(lo + i) {
				panel.Set(j, i, v-centre[j])
			}
		}
		vec.Fill(panel.Row(d), 1)
		p.panels = append(p.panels, panel)
	}
	return p
}

// mixturePass computes responsibilities a panel at a time, and keeps only their moments:
//
//	r_ik ∝ exp(E log π_k + E log N(x_i | μ_k, Λ_k⁻¹)) = exp(level_k + slope_k·|z_ik|²)
type mixturePass struct {
	d            int
	whiteners    vec.Matrix // those of all components, stacked
	level, slope []float64
	// sums holds for each task the moments of all components, and then Σ_i log Σ_k exp(…).
	sums    [][]float64
	scratch [][]float64 // for each worker
}

func newMixturePass(components, d int) mixturePass {
	return mixturePass{
		d: d, whiteners: vec.NewMatrix(components*d, d+1),
		level: make([]float64, components), slope: make([]float64, components),
	}
}

func (p *mixturePass) whitener(k int) vec.Matrix {
	return p.whiteners.Slice(k*p.d, (k+1)*p.d, 0, p.d+1)
}

// moments returns those of component k, from the last run.
func (p *mixturePass) moments(k int) moments { return p.momentsIn(p.sums[0], k) }

func (p *mixturePass) momentsIn(sums []float64, k int) moments {
	return sums[k*momentsLength(p.d):][:momentsLength(p.d)]
}

// prepare reads the components.
func (p *mixturePass) prepare(q []component, inverseTemperature float64) {
	var total float64
	for k := range q {
		total += q[k].concentration
	}
	logTotal := special.Digamma(total)
	for k := range q {
		c := &q[k]
		c.whitener(p.whitener(k))
		p.level[k] = inverseTemperature * (special.Digamma(c.concentration) - logTotal + c.logPeak())
		p.slope[k] = -inverseTemperature * c.dof / 2
	}
}

// run sums the moments over the data, and returns the sum of the log normalisers.
func (p *mixturePass) run(data points) float64 {
	const leastPanels, mostTasks = 8, 64
	size := max(leastPanels, parallel.Chunks(len(data.panels), mostTasks))
	tasks, length := parallel.Chunks(len(data.panels), size), len(p.level)*momentsLength(p.d)+1
	for len(p.sums) < tasks {
		p.sums = append(p.sums, make([]float64, length))
	}
	p.reserve(parallel.Workers(tasks))
	parallel.Ranges(len(data.panels), size, func(worker, task, lo, hi int) {
		clear(p.sums[task])
		for _, panel := range data.panels[lo:hi] {
			p.sums[task][length-1] += p.add(p.sums[task], panel, worker)
		}
	})
	for _, sums := range p.sums[1:tasks] {
		vec.Add(p.sums[0], p.sums[0], sums)
	}
	return p.sums[0][length-1]
}

func (p *mixturePass) reserve(workers int) {
	for len(p.scratch) < workers {
		p.scratch = append(p.scratch, nil)
	}
}

// logits returns a panel's unnormalised log responsibilities and its whitened points, in the
// worker's scratch space.
func (p *mixturePass) logits(panel vec.Matrix, worker int) (r, z vec.Matrix) {
	d, components, width := p.d, len(p.level), panel.Cols
	scratch := slices.Grow(p.scratch[worker][:0], components*(d+1)*width)[:components*(d+1)*width]
	p.scratch[worker] = scratch
	r, z = vec.View(components, width, scratch), vec.View(components*d, width, scratch[components*width:])
	vec.Gemm(z, 1, p.whiteners, panel, 0)
	for k := range components {
		vec.ColumnSquares(r.Row(k), z.Slice(k*d, (k+1)*d, 0, width), p.slope[k], p.level[k])
	}
	return r, z
}

// add takes in one panel.
func (p *mixturePass) add(sums []float64, panel vec.Matrix, worker int) (logNormaliser float64) {
	d, width := p.d, panel.Cols
	r, z := p.logits(panel, worker)
	logNormaliser = vec.SoftmaxColumns(r)
	for k := range r.Rows {
		own, weights, m := z.Slice(k*d, (k+1)*d, 0, width), r.Row(k), p.momentsIn(sums, k)
		m[0] += vec.Sum(weights)
		for j := range d {
			m[1+j] += vec.Dot(own.Row(j), weights)
		}
		vec.AddGramT(m.second(d), own, weights)
	}
	return logNormaliser
}
