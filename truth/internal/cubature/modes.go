package cubature

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// Frame is the change of variables u = Center + Factor·z, with Factor lower triangular.
type Frame struct {
	Center []float64
	Factor vec.Matrix
}

// Width is the standard deviation of a coordinate when z is standard normal.
func (f Frame) Width(axis int) float64 { return linalg.Norm(f.Factor.Row(axis)) }

// Distance is the length of the z that gives u.
func (f Frame) Distance(u []float64) float64 {
	z := make([]float64, len(u))
	f.whiten(z, u)
	return linalg.Norm(z)
}

func (f Frame) place(u, z []float64) {
	for i, center := range f.Center {
		shift := 0.0
		for j, factor := range f.Factor.Row(i) {
			shift += factor * z[j]
		}
		u[i] = center + shift
	}
}

func (f Frame) whiten(z, u []float64) {
	vec.Sub(z, u, f.Center)
	linalg.SolveLower(f.Factor, z)
}

// logBump fills dst with the log of a Student-t bump of height 1 in this frame, at points that
// are given as columns. It overwrites z, which has their shape.
func (f Frame) logBump(dst []float64, columns, z vec.Matrix, df float64) {
	for j, center := range f.Center {
		vec.Shift(z.Row(j), -center, columns.Row(j))
	}
	linalg.SolveLowerMatrix(f.Factor, z)
	vec.ColumnSquares(dst, z, 1/df, 0)
	vec.Log1p(dst, dst)
	vec.Scale(dst, -(df+float64(z.Rows))/2, dst)
}

// matched is the frame of a distribution whose z has this mean and covariance.
func (f Frame) matched(mean []float64, covariance vec.Matrix) (Frame, bool) {
	root, ok := linalg.NewCholesky(covariance)
	if !ok {
		return f, false
	}
	next := Frame{make([]float64, len(mean)), vec.NewMatrix(len(mean), len(mean))}
	f.place(next.Center, mean)
	vec.Gemm(next.Factor, 1, f.Factor, root.L, 0)
	return next, true
}

// Mode is a local maximum, in the frame of its Laplace approximation.
type Mode struct {
	Frame
	// Height is log p* at the centre.
	Height float64
}

// logMass is the Laplace approximation to the log of the integral around the mode.
func (m Mode) logMass() float64 {
	return m.Height + linalg.LogDetTriangular(m.Factor) + float64(len(m.Center))/2*math.Log(2*math.Pi)
}

// Derivatives fills the gradient and minus the Hessian of log p* at a frame's centre, both with
// respect to the frame's z.
type Derivatives func(at Frame, gradient []float64, curvature vec.Matrix) error

// Climb finds a mode by Newton's method. Each step works in the frame that the last one
// whitened, so the units and correlations of the variables cost no accuracy. If derivatives is
// nil, central differences serve. The start's factor is a guess at the widths.
func Climb(ctx context.Context, f LogDensity, derivatives Derivatives, start Frame) (Mode, error) {
	const maxSteps = 300
	if derivatives == nil {
		derivatives = differences(f)
	}
	d := len(start.Center)
	mode := Mode{Frame: Frame{slices.Clone(start.Center), start.Factor.Clone()}}
	var err error
	if mode.Height, err = valueAt(f, mode.Center); err != nil || !special.Finite(mode.Height) {
		return mode, err
	}
	gradient, step, curvature := make([]float64, d), make([]float64, d), vec.NewMatrix(d, d)
	for idle, steps := 0, 0; idle < 12 && steps < maxSteps; steps++ {
		if err := cmp.Or(ctx.Err(), derivatives(mode.Frame, gradient, curvature)); err != nil {
			return mode, err
		}
		root, white, ok := inverseRoot(curvature)
		if !ok { // The frame reaches out of the support, or out of range.
			vec.Scale(mode.Factor.Data, 0.1, mode.Factor.Data)
			idle++
			continue
		}
		factor, scaled := vec.NewMatrix(d, d), make([]float64, d)
		vec.Gemm(factor, 1, mode.Factor, root, 0)
		vec.GemvT(scaled, root, gradient)
		vec.Gemv(step, factor, scaled)
		mode.Factor = linalg.LowerFactor(factor)
		gain, err := mode.advance(f, step)
		if err != nil || gain < 1e-6 && white {
			return mode, err
		}
		if idle++; gain >= 1e-6 {
			idle = 0
		}
	}
	return mode, nil
}

// inverseRoot returns |H|^(−½), limited so that a flat direction widens only a hundredfold,
// and whether H was near the identity already.
func inverseRoot(h vec.Matrix) (root vec.Matrix, white, ok bool) {
	var eigen mat.EigenSym
	if !special.Finite(vec.Sum(h.Data)) || !eigen.Factorize(mat.NewSymDense(h.Rows, h.Data), true) {
		return root, false, false
	}
	root, white = vec.NewMatrix(h.Rows, h.Rows), true
	eigen.VectorsTo(linalg.Dense(root))
	values := eigen.Values(nil)
	floor := max(1e-4, 1e-14*vec.Max(values))
	for j, value := range values {
		value = max(math.Abs(value), floor)
		white = white && value > 0.5 && value < 2
		for i := range h.Rows {
			root.Set(i, j, root.At(i, j)/math.Sqrt(value))
		}
	}
	return root, white, true
}

// advance moves the mode along step, doubled while that helps or cut until it does.
func (m *Mode) advance(f LogDensity, step []float64) (gain float64, err error) {
	from, height := slices.Clone(m.Center), m.Height
	trial := make([]float64, len(from))
	improves := func(length float64) bool {
		copy(trial, from)
		vec.Axpy(trial, length, step)
		var value float64
		if value, err = valueAt(f, trial); err != nil || !(value > m.Height) {
			return false
		}
		copy(m.Center, trial)
		m.Height = value
		return true
	}
	if improves(1) {
		for length := 2.0; length < 1e6 && improves(length); {
			length *= 2
		}
		return m.Height - height, err
	}
	for length := 0.25; err == nil && length*m.Distance(trial) > 1e-9 && length > 1e-30 && !improves(length); {
		length /= 4
	}
	return m.Height - height, err
}

func valueAt(f LogDensity, u []float64) (float64, error) {
	var value [1]float64
	err := f(vec.View(1, len(u), u), value[:])
	return value[0], err
}

// differences takes central differences a tenth of a width long, from d² + d + 1 points.
func differences(f LogDensity) Derivatives {
	const h = 0.1
	return func(frame Frame, gradient []float64, curvature vec.Matrix) error {
		d := len(gradient)
		pair := func(i, j int) int { return 1 + i*(i+1) + 2*j } // rows of ±h(eᵢ + eⱼ), or ±h·eᵢ if i = j
		points, z := vec.NewMatrix(pair(d, 0), d), make([]float64, d)
		copy(points.Row(0), frame.Center)
		for i := range d {
			for j := range i + 1 {
				for side, shift := range [2]float64{h, -h} {
					z[i], z[j] = shift, shift
					frame.place(points.Row(pair(i, j)+side), z)
				}
				z[i], z[j] = 0, 0
			}
		}
		values := make([]float64, points.Rows)
		if err := f(points, values); err != nil {
			return err
		}
		bend := func(i, j int) float64 {
			sag := 2*values[0] - values[pair(i, j)] - values[pair(i, j)+1]
			if math.Abs(sag) < 0x1p-48*math.Abs(values[0]) {
				return 0 // Rounding hides the curvature, so the frame should widen.
			}
			return sag / (h * h)
		}
		for i := range d {
			gradient[i] = (values[pair(i, i)] - values[pair(i, i)+1]) / (2 * h)
			curvature.Set(i, i, bend(i, i))
			for j := range i {
				mixed := (bend(i, j) - bend(i, i) - bend(j, j)) / 2
				curvature.Set(i, j, mixed)
				curvature.Set(j, i, mixed)
			}
		}
		return nil
	}
}

// Search climbs from the highest starts, at most that many times, and returns the distinct modes.
// A start from which the density rises all the way to a known mode is taken to belong to it.
func Search(ctx context.Context, f LogDensity, derivatives Derivatives, starts, factor vec.Matrix, climbs int) ([]Mode, error) {
	heights, ranking := make([]float64, starts.Rows), make([]int, 0, starts.Rows)
	if err := f(starts, heights); err != nil {
		return nil, err
	}
	for i, height := range heights {
		if special.Finite(height) {
			ranking = append(ranking, i)
		}
	}
	slices.SortStableFunc(ranking, func(a, b int) int { return cmp.Compare(heights[b], heights[a]) })
	var modes []Mode
	for _, i := range ranking {
		if climbs == 0 {
			break
		}
		start := starts.Row(i)
		if known, err := leadsToOne(f, start, heights[i], modes); err != nil {
			return nil, err
		} else if known {
			continue
		}
		mode, err := Climb(ctx, f, derivatives, Frame{start, factor})
		if err != nil {
			return nil, err
		}
		modes, climbs = merged(modes, mode), climbs-1
	}
	const negligible = 40 // nats below the heaviest
	return slices.DeleteFunc(slices.Clone(modes), func(m Mode) bool { return m.logMass() < modes[0].logMass()-negligible }), nil
}

// merged keeps modes distinct and sorted by mass. Of two climbs towards one mode, the higher has
// the better frame.
func merged(modes []Mode, m Mode) []Mode {
	same := slices.IndexFunc(modes, func(k Mode) bool { return max(k.Distance(m.Center), m.Distance(k.Center)) < 0.5 })
	switch {
	case !special.Finite(m.logMass()):
	case same < 0:
		modes = append(modes, m)
	case m.Height > modes[same].Height:
		modes[same] = m
	}
	slices.SortStableFunc(modes, func(a, b Mode) int { return cmp.Compare(b.logMass(), a.logMass()) })
	return modes
}

// leadsToOne reports whether the density rises along the line from start to one of the heaviest modes.
func leadsToOne(f LogDensity, start []float64, height float64, modes []Mode) (bool, error) {
	shares := [...]float64{0.02, 0.1, 0.25, 0.5, 0.75, 0.9}
	modes = modes[:min(len(modes), 2*maxFrames)]
	if len(modes) == 0 {
		return false, nil
	}
	points := vec.NewMatrix(len(modes)*len(shares), len(start))
	for row := range points.Rows {
		vec.Scale(points.Row(row), 1-shares[row%len(shares)], start)
		vec.Axpy(points.Row(row), shares[row%len(shares)], modes[row/len(shares)].Center)
	}
	values := make([]float64, points.Rows)
	if err := f(points, values); err != nil {
		return false, err
	}
	for k, m := range modes {
		path := values[k*len(shares):][:len(shares)]
		if m.Distance(start) < 0.5 && height <= m.Height || height <= path[0] && slices.IsSorted(path) && path[len(path)-1] <= m.Height {
			return true, nil
		}
	}
	return false, nil
}
