package truth

import (
	"math"
	"slices"

	"github.com/vibench/vibench/internal/parallel"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/cubature"
)

// link is the shape f(t) of a log likelihood in a standard variable t, at most 0.
type link struct {
	kind string
	df   float64
}

// apply replaces each t by −f(t), the loss. Poisson's is left to forms, since it needs the count.
func (l link) apply(t []float64) {
	switch l.kind {
	case model.Logistic:
		vec.Softplus(t, t)
	case model.Probit:
		probitLoss(t)
	case model.Normal:
		vec.Mul(t, t, t)
	case model.StudentT:
		if vec.Dot(t, t) < math.Inf(1) {
			vec.Mul(t, t, t)
			vec.Log1p(t, t)
		} else {
			for i, x := range t {
				t[i] = special.Log1pSquare(x)
			}
		}
		vec.Scale(t, (l.df+1)/2, t)
	}
}

// forms is a log density written as constant − Σ loss(t_i), with t = a·β + offset. The loss is
//
//	logistic   log(1 + eᵗ)           t = −(2y − 1)·η
//	probit     −log Φ(−t)            the same
//	student_t  (ν+1)/2·log(1 + t²)   t = (η − y)/(scale·√ν)
//	poisson    y·(eᵗ − 1 − t)        t = η − log y; or eᵗ with t = η for a count of 0
//	normal     t²
//
// so that nothing cancels, and many values of t can go through a vector kernel at once.
type forms struct {
	link
	a        vec.Matrix
	offset   []float64
	counts   []float64
	constant float64
}

func likelihoodForms(g *model.GLM) *forms {
	n, l := len(g.Y), g.Likelihood
	f := &forms{link: link{l.Type, l.DF}, a: vec.NewMatrix(n, g.Coefficients()), offset: make([]float64, n), counts: g.Y}
	var constant special.Sum
	for i, y := range g.Y {
		switch scale := 1 - 2*y; l.Type {
		case model.StudentT:
			scale = 1 / (l.Scale * math.Sqrt(l.DF))
			vec.Scale(f.a.Row(i), scale, g.X[i])
			f.offset[i] = -scale * y
		case model.Poisson:
			copy(f.a.Row(i), g.X[i])
			if y > 0 {
				f.offset[i] = -math.Log(y)
				peak, _, _ := l.LogProb(y, -f.offset[i])
				constant.Add(peak)
			}
		default:
			vec.Scale(f.a.Row(i), scale, g.X[i])
		}
	}
	if l.Type == model.StudentT {
		peak, _, _ := l.LogProb(0, 0)
		constant.AddProduct(float64(n), peak)
	}
	f.constant = constant.Value()
	return f
}

// priorForms has no rows for a flat prior.
func priorForms(p model.Prior, d int) *forms {
	f := &forms{link: link{p.Type, p.DF}}
	if p.Type == model.Flat {
		return f
	}
	f.a, f.offset = vec.NewMatrix(d, d), make([]float64, d)
	for j := range d {
		width := math.Sqrt2 * p.SD.At(j)
		if p.Type == model.StudentT {
			width = math.Sqrt(p.DF) * p.Scale.At(j)
		}
		peak, _, _ := p.LogProb(j, p.Mean.At(j))
		f.a.Set(j, j, 1/width)
		f.offset[j], f.constant = -p.Mean.At(j)/width, f.constant+peak
	}
	return f
}

// creases are the ridges of a few terms. Among many, no one ridge carries mass far.
func (f *forms) creases() (all []cubature.Crease) {
	const few = 60
	for i := 0; f.a.Rows <= few && i < f.a.Rows; i++ {
		all = append(all, cubature.Crease{Normal: f.a.Row(i), Offset: f.offset[i]})
	}
	return all
}

// walls has the directions in which each binary or Poisson term falls. A positive count has two.
func (f *forms) walls() vec.Matrix {
	if f.kind != model.Poisson {
		return f.a
	}
	data := slices.Clone(f.a.Data)
	for i, y := range f.counts {
		for j := 0; y > 0 && j < f.a.Cols; j++ {
			data = append(data, -f.a.At(i, j))
		}
	}
	return vec.View(len(data)/f.a.Cols, f.a.Cols, data)
}

// cost is about the arithmetic in one value of the log density.
func (f *forms) cost() int {
	if f.kind == model.Probit {
		return f.a.Rows * (f.a.Cols/8 + 14)
	}
	return f.a.Rows * (f.a.Cols/8 + 8)
}

const (
	// tileRows and tilePoints shape the block of t that is worked on at once, within the cache.
	tileRows, tilePoints = 64, 128
	// parallelWork is the cost from which threads pay.
	parallelWork = 1 << 19
	// largeCount is the count from which eᵗ − 1 − t must be taken without cancellation.
	largeCount = 1e4
)

// formScratch is one thread's room for a block of t.
type formScratch struct {
	t, rates [tileRows * tilePoints]float64
	beta     []float64
}

// adder returns a function that adds the log density at the leading columns of each point.
func (f *forms) adder() func(points vec.Matrix, values []float64) {
	var scratch []*formScratch
	return func(points vec.Matrix, values []float64) {
		if f.a.Rows == 0 {
			return
		}
		for len(scratch) < parallel.Workers(parallel.Chunks(points.Rows, tilePoints)) {
			scratch = append(scratch, &formScratch{beta: make([]float64, f.a.Cols*tilePoints)})
		}
		do := func(worker, _, lo, hi int) {
			f.addTo(values[lo:hi], points.Slice(lo, hi, 0, f.a.Cols), scratch[worker])
		}
		if points.Rows*f.cost() >= parallelWork {
			parallel.Ranges(points.Rows, tilePoints, do)
			return
		}
		for lo := 0; lo < points.Rows; lo += tilePoints {
			do(0, 0, lo, min(points.Rows, lo+tilePoints))
		}
	}
}

func (f *forms) addTo(values []float64, points vec.Matrix, s *formScratch) {
	m := points.Rows
	beta := vec.View(f.a.Cols, m, s.beta)
	vec.Transpose(beta, points)
	// Summing by tiles keeps the rounding small when there are many rows.
	var ones [tileRows]float64
	vec.Fill(ones[:], 1)
	vec.Shift(values, f.constant, values)
	for lo := 0; lo < f.a.Rows; lo += tileRows {
		rows := min(tileRows, f.a.Rows-lo)
		t := vec.View(rows, m, s.t[:])
		for i, offset := range f.offset[lo : lo+rows] {
			vec.Fill(t.Row(i), offset)
		}
		vec.Gemm(t, 1, f.a.Slice(lo, lo+rows, 0, f.a.Cols), beta, 1)
		if f.kind == model.Poisson {
			poissonLoss(t, vec.View(rows, m, s.rates[:]), f.counts[lo:])
		} else {
			f.apply(t.Data)
		}
		vec.GemvT(s.rates[:m], t, ones[:rows])
		vec.Sub(values, values, s.rates[:m])
	}
}

func poissonLoss(t, rates vec.Matrix, counts []float64) {
	vec.Exp(rates.Data, t.Data)
	for i, y := range counts[:t.Rows] {
		row, rate := t.Row(i), rates.Row(i)
		if y == 0 {
			copy(row, rate)
			continue
		}
		for k, x := range row {
			if y > largeCount && math.Abs(x) < 0.5 {
				row[k] = y * special.Expm1MinusX(x)
			} else {
				row[k] = y * (rate[k] - 1 - x)
			}
		}
	}
}
