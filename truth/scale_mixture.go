package truth

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
)

// scaleMixture is a posterior that is normal given one scale, so that a single quadrature over
// the log u of that scale remains. The rule is the trapezoid's, whose error falls exponentially.
type scaleMixture struct {
	// logJoint is the log density of u and the data, with all else integrated out.
	logJoint func(u float64) float64
	// conditional fills the moments of the other variables given u.
	conditional func(u float64, mean, variance []float64)
	others      int
	// lo and hi enclose every mode of u.
	lo, hi float64
	// order counts the moments of the scale that exist, up to 2.
	order int
	// growth is the power of the scale at which the moments of the others grow, if above order.
	growth float64
	// tolerance is the error of logJoint, if it is not exact.
	tolerance float64
	// funnel says that the density of the scale stays level towards 0. The nodes then thin out below lo.
	funnel bool
}

// scalePosterior is the solution. Its marginals have no Variable yet.
type scalePosterior struct {
	logZ     dist.Estimate
	scale    Marginal
	logScale dist.Normal
	others   []Marginal
}

const (
	// scaleTail is how many nats below its peak an integrand is negligible.
	scaleTail = 38
	// maxLaws bounds the variables that get a whole law, a mixture with a component a node.
	maxLaws = 2000
)

// modes scans for the peaks that matter, and returns them with the width of the narrowest.
func (s scaleMixture) modes() (peaks []float64, width float64) {
	const spacing = 0.5
	var heights, widths []float64
	before, here := math.Inf(-1), s.logJoint(s.lo)
	for u := s.lo; u <= s.hi; u += spacing {
		after := math.Inf(-1)
		if u+spacing <= s.hi {
			after = s.logJoint(u + spacing)
		}
		if here > before && here >= after {
			peak, height, width := s.sharpen(u, here, spacing)
			peaks, heights, widths = append(peaks, peak), append(heights, height), append(widths, width)
		}
		before, here = here, after
	}
	// A low peak far to the right may still carry a moment.
	var kept []float64
	top, width := slices.Index(heights, vec.Max(heights)), 1.0
	for k, peak := range peaks {
		if heights[k]+float64(s.order)*max(0, peak-peaks[top]) > heights[top]-scaleTail {
			kept, width = append(kept, peak), min(width, widths[k])
		}
	}
	return kept, width
}

// sharpen halves the bracket around a peak until the density barely bends across it.
func (s scaleMixture) sharpen(u, height, radius float64) (peak, top, width float64) {
	for {
		radius /= 2
		left, right := s.logJoint(u-radius), s.logJoint(u+radius)
		sag := 2*height - left - right
		if sag < 0.5 || radius < 1e-12 {
			return u, height, radius / math.Sqrt(max(sag, radius*radius))
		}
		if left > max(height, right) {
			u, height = u-radius, left
		} else if right > height {
			u, height = u+radius, right
		}
	}
}

// nodes walks outwards from each peak on one grid, until the density and its moments are spent.
// terms are the logs with the Jacobian of the grid.
func (s scaleMixture) nodes(ctx context.Context, peaks []float64, step float64) (us, logs, terms []float64, err error) {
	values := map[int]float64{}
	at := func(k int) float64 {
		w := peaks[0] + float64(k)*step
		if s.funnel {
			return w - math.Exp(s.lo+1-w)
		}
		return w
	}
	best, bestMoment := math.Inf(-1), math.Inf(-1)
	for _, peak := range peaks {
		for _, by := range [2]int{1, -1} {
			for k := int(math.Round((peak-peaks[0])/step)) + min(0, by); ctx.Err() == nil; k += by {
				if _, seen := values[k]; seen {
					break
				}
				value := s.logJoint(at(k))
				if !(value > math.Inf(-1)) {
					break
				}
				moment := value + max(float64(s.order), s.growth)*at(k)
				values[k], best, bestMoment = value, max(best, value), max(bestMoment, moment)
				if value < best-scaleTail && moment < bestMoment-scaleTail {
					break
				}
			}
		}
	}
	for _, k := range slices.Sorted(maps.Keys(values)) {
		us, logs = append(us, at(k)), append(logs, values[k])
		stretch := peaks[0] + float64(k)*step - at(k)
		terms = append(terms, values[k]+math.Log1p(stretch))
	}
	return us, logs, terms, ctx.Err()
}

func (s scaleMixture) solve(ctx context.Context) (scalePosterior, error) {
	peaks, width := s.modes()
	if len(peaks) == 0 {
		return scalePosterior{}, outOfReach("the density of the scale is out of range; rescale the data")
	}
	previous := math.NaN()
	first, ratio := 0.3, 1.6
	if s.tolerance > 0 { // Values are costly, and two rules close together will do.
		first, ratio = 0.24, 1.3
	}
	for step, rounds := min(first, 0.7*width), 0; ; step, rounds = step/ratio, rounds+1 {
		us, logs, terms, err := s.nodes(ctx, peaks, step)
		if err != nil {
			return scalePosterior{}, err
		}
		weights := make([]float64, len(us))
		logZ := dist.Rounded(vec.Softmax(weights, terms)+math.Log(step), 100)
		if gap := math.Abs(logZ.Value - previous); gap <= s.tolerance+1e-10+10*logZ.Error || rounds == 6 {
			p := s.summarize(us, logs, weights)
			p.logZ = logZ.Plus(dist.Estimate{Error: gap, Kind: dist.Quadrature})
			return p, nil
		}
		previous = logZ.Value
	}
}

func (s scaleMixture) summarize(us, logs, weights []float64) scalePosterior {
	var scale, logScale moments
	unit := us[slices.Index(logs, vec.Max(logs))] // keeps the scale's square in range
	others, laws := make([]moments, s.others), make([]normalMixture, s.others)
	mean, variance := make([]float64, s.others), make([]float64, s.others)
	for k, u := range us {
		w := weights[k]
		scale.add(w, math.Exp(u-unit), 0)
		logScale.add(w, u, 0)
		s.conditional(u, mean, variance)
		for j := range others {
			others[j].add(w, mean[j], variance[j])
			if w > 1e-9 && s.others <= maxLaws {
				laws[j].add(w, mean[j], math.Sqrt(variance[j]))
			}
		}
	}
	p := scalePosterior{logScale: dist.Normal{Mean: logScale.mean, SD: logScale.sd()}}
	p.scale = existing(Marginal{Mean: scale.mean * math.Exp(unit), SD: scale.sd() * math.Exp(unit)}, s.order)
	if table := (dist.Tabulated{X: us, LogDensity: logs}); table.Validate() == nil {
		law, _ := dist.AsScalar(table)
		p.scale.Law = exponentiate(law)
	}
	for j := range others {
		p.others = append(p.others, Marginal{Mean: others[j].mean, SD: others[j].sd(), Law: laws[j].law()})
	}
	return p
}

// existing keeps that many moments of a marginal.
func existing(m Marginal, order int) Marginal {
	if order < 2 {
		m.SD = math.NaN()
	}
	if order < 1 {
		m.Mean = math.NaN()
	}
	return m
}

// orderOfTail counts the moments, up to 2, of a law whose tail beyond x holds about x^−index.
func orderOfTail(index float64) int {
	return int(max(0, min(2, math.Ceil(index)-1)))
}

// named gives each marginal its variable.
func named(marginals []Marginal, variables []model.Variable) Summary {
	for i, v := range variables {
		marginals[i].Variable = v
	}
	return Summary{Variables: marginals}
}
