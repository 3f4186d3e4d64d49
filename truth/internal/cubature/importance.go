package cubature

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// ErrUnreliable is wrapped by the error for a density that importance sampling cannot be trusted on.
var ErrUnreliable = errors.New("importance sampling is unreliable here")

// component is a multivariate Student-t with its share of a proposal.
type component struct {
	Frame
	weight, df float64
}

// proposal puts two components on a frame: one nearly normal, and a defensive one with heavy
// tails that keeps the weights bounded.
func proposal(f Frame, weight, df float64) []component {
	return []component{{f, 0.9 * weight, df}, {f, 0.1 * weight, 3}}
}

// sample is draws in antithetic pairs, rows 2i and 2i+1, from each component in turn.
type sample struct {
	// sizes has each component's fixed number of draws.
	sizes      []int
	points     vec.Matrix
	logWeights []float64
	// weights sum to 1.
	weights []float64
	logZ    float64
}

func (s sample) effective() float64 { return 1 / vec.Dot(s.weights, s.weights) }

// standardError is that of logZ: the pairs of each component are independent.
func (s sample) standardError() float64 {
	variance, rest := 0.0, s.weights
	for _, size := range s.sizes {
		pairs := make([]float64, size/2)
		for i := range pairs {
			pairs[i] = rest[2*i] + rest[2*i+1]
		}
		variance, rest = variance+float64(len(pairs))*stat.Variance(pairs, nil), rest[size:]
	}
	return math.Sqrt(variance)
}

// Sample estimates the integral from about Budget draws, after fitting a proposal with a
// quarter as many again. The error is a standard error, and is given only if the weights are
// tame enough for it to hold: otherwise the error wraps ErrUnreliable.
func Sample(ctx context.Context, target Target, seed uint64) (Result, error) {
	if target.heavy() { // No finite sample would show how much lies beyond the proposal's reach.
		return Result{}, fmt.Errorf("%w (a variance is infinite)", ErrUnreliable)
	}
	g := newIntegrand(ctx, target, "importance sampling")
	defer g.task.Done()
	source := rng.New(seed, rng.Score)
	mixture, err := g.adapt(source)
	if err != nil {
		return Result{}, err
	}
	s, err := g.draw(source, mixture, target.Budget)
	if err != nil {
		return Result{}, err
	}
	n := len(s.weights)
	k, share := ParetoK(s.logWeights), s.effective()/float64(n)
	// Where the weights are nearly equal, the shape of their tail says little.
	if !(k <= 0.5 && share >= 0.02 || k <= 0.7 && share >= 0.25 || share >= 0.8) {
		return Result{}, fmt.Errorf("%w (Pareto k %.2f, %.0f effective draws of %d)", ErrUnreliable, k, s.effective(), n)
	}
	powers := make([]float64, 2*len(g.Statistics))
	for i, w := range s.weights {
		for j := 0; w > 0 && j < len(g.Statistics); j++ {
			first, second, _ := g.powers(j, s.points.At(i, g.Statistics[j].Axis))
			powers[2*j] += w * first
			powers[2*j+1] += w * second
		}
	}
	result := g.result(s.logZ, powers)
	result.LogZ.Error, result.LogZ.Kind = s.standardError(), dist.StandardError
	result.LogZ.Method = fmt.Sprintf("estimate by importance sampling, %.0f effective draws, Pareto k %.2f", s.effective(), k)
	result.Marginals = s.marginals()
	return result, nil
}

// adapt starts from the Laplace approximations. A lone mode then moves towards the weighted
// moments of its draws, and its tails follow how far from normal the weights show it to be.
func (g *integrand) adapt(source *rand.Rand) ([]component, error) {
	d := float64(g.dimension)
	if modes := g.Modes[:min(len(g.Modes), 4*maxFrames)]; len(modes) > 1 && modes[1].logMass() > modes[0].logMass()-12 {
		var mixture []component
		for _, m := range modes {
			mixture = append(mixture, proposal(m.Frame, math.Exp((m.logMass()-modes[0].logMass())/2), 4+d)...)
		}
		return mixture, nil
	}
	frame, df := g.Modes[0].Frame, 10+4*d
	for range 4 {
		s, err := g.draw(source, proposal(frame, 1, df), max(1024, g.Budget/12))
		if err != nil {
			return nil, err
		}
		share := s.effective() / float64(len(s.weights))
		frame, df = s.refit(frame), 4+d+8*d*share*share
		if share > 0.8 {
			break
		}
	}
	return proposal(frame, 1, df), nil
}

// refit trusts the sample's moments as far as its effective size can pin them down.
func (s sample) refit(f Frame) Frame {
	d, effective := s.points.Cols, s.effective()
	z, mean, covariance := vec.NewMatrix(s.points.Rows, d), make([]float64, d), vec.NewMatrix(d, d)
	for i := range z.Rows {
		f.whiten(z.Row(i), s.points.Row(i))
	}
	vec.GemvT(mean, z, s.weights)
	vec.AddGram(covariance, z, s.weights)
	departure := 0.0
	for i := range d {
		row := covariance.Row(i)
		vec.Axpy(row, -mean[i], mean)
		row[i]--
		departure += vec.Dot(row, row)
	}
	// James–Stein: noise alone would make the departure from the identity about d² over the
	// effective number of pairs.
	trust := max(0, min(1-2.2*float64(d*(d+1))/effective/departure, effective/(effective+float64(d))))
	vec.Scale(covariance.Data, trust, covariance.Data)
	for i := range d {
		covariance.Row(i)[i]++
	}
	vec.Scale(mean, effective/(effective+float64(d)), mean)
	next, _ := f.matched(mean, covariance)
	return next
}

func (g *integrand) draw(source *rand.Rand, mixture []component, count int) (sample, error) {
	const batch = 1024
	d, n, total, sizes := g.dimension, 0, 0.0, make([]int, len(mixture))
	for _, c := range mixture {
		total += c.weight
	}
	for k, c := range mixture {
		sizes[k] = 2 * max(4, int(c.weight/total*float64(count)/2))
		n += sizes[k]
	}
	s := sample{sizes: sizes, points: vec.NewMatrix(n, d), logWeights: make([]float64, n), weights: make([]float64, n)}
	z, shift, i := make([]float64, d), make([]float64, d), 0
	for k, c := range mixture {
		for end := i + sizes[k]; i < end; i += 2 {
			radius := 1 / math.Sqrt(dist.Gamma{Shape: c.df / 2, Rate: c.df / 2}.Rand(source))
			for j := range z {
				z[j] = radius * source.NormFloat64()
			}
			vec.Gemv(shift, c.Factor, z)
			vec.Add(s.points.Row(i), c.Center, shift)
			vec.Sub(s.points.Row(i+1), c.Center, shift)
		}
	}
	for lo := 0; lo < n; lo += batch {
		hi := min(n, lo+batch)
		points, values := s.points.Slice(lo, hi, 0, d), s.logWeights[lo:hi]
		if err := g.evaluate(points, values); err != nil {
			return s, err
		}
		vec.Sub(values, values, logProposal(mixture, sizes, n, points))
	}
	s.logZ = vec.Softmax(s.weights, s.logWeights) - math.Log(float64(n))
	return s, nil
}

func logProposal(mixture []component, sizes []int, n int, points vec.Matrix) []float64 {
	d, columns := float64(points.Cols), points.Transposed()
	total, bumps, z := make([]float64, points.Rows), make([]float64, points.Rows), columns.Clone()
	vec.Fill(total, math.Inf(-1))
	for k, c := range mixture {
		c.logBump(bumps, columns, z, c.df)
		peak := math.Log(float64(sizes[k])/float64(n)) + special.LogGammaRatio(c.df/2, d/2) - d/2*math.Log(c.df*math.Pi) - linalg.LogDetTriangular(c.Factor)
		for i, bump := range bumps {
			total[i] = special.LogAddExp(total[i], peak+bump)
		}
	}
	return total
}

// marginals smooths a weighted histogram of each coordinate with a narrow normal kernel, and
// shrinks it by as much as that widened it.
func (s sample) marginals() []dist.Scalar {
	const bins, width = 121, 0.1 // width is in standard deviations, and is the kernel's too
	laws, column := make([]dist.Scalar, s.points.Cols), make([]float64, s.points.Rows)
	for axis := range laws {
		for i := range column {
			column[i] = s.points.At(i, axis)
		}
		mean, sd := stat.PopMeanStdDev(column, s.weights)
		if !(sd > 0 && sd < math.Inf(1)) {
			return nil
		}
		var histogram [bins]float64
		for i, x := range column {
			histogram[int(max(0, min(bins-1, math.Round((x-mean)/sd/width)+bins/2)))] += s.weights[i]
		}
		if vec.Max(histogram[:]) > 0.15 { // It is too peaked for bins of this width.
			return nil
		}
		var table dist.Tabulated
		for k := 0; k < bins; k += 2 {
			density := 0.0
			for i, mass := range histogram {
				density += mass * math.Exp(-float64((i-k)*(i-k))/2)
			}
			if density > 1e-6 {
				table.X = append(table.X, mean+sd*width*float64(k-bins/2)/math.Hypot(1, width))
				table.LogDensity = append(table.LogDensity, math.Log(density))
			}
		}
		if table.Validate() != nil {
			return nil
		}
		laws[axis], _ = dist.AsScalar(table)
	}
	return laws
}
