package meanfield

import "math"

// verdict is what the gains say about a run.
type verdict int

const (
	moving  verdict = iota
	settled         // less than the tolerance is left to gain
	stuck           // more is left, but q goes round in circles
)

const (
	// hiddenSweeps is the least number of sweeps over which the last gain is assumed to go on.
	// A slow mode can hide under a fast one, and does not show in the rate until that has died.
	hiddenSweeps = 1e4
	// foreverSweeps is so many that a gain which is harmless over them needs no rate.
	foreverSweeps = 1e12
	// slowing is the relative change in the rate of decay that betrays such a mode coming through.
	slowing = 0.01
	// shortestWindow is the fewest sweeps over which gains are pooled.
	shortestWindow = 8
)

// observed is what a monitor may ask of q, which it does only when gains stop shrinking.
type observed interface {
	ELBO() float64
	Parameters(dst []float64) []float64
}

// monitor decides convergence from gains, which do not see a constant in log p*.
//
// Gains that shrink by a factor r a sweep leave gain·r/(1−r) to come, and that, not the gain,
// is held against the tolerance. Gains that have stopped shrinking are rounding noise, an
// oscillation, or a slow drift; the path of the parameters tells these apart.
type monitor struct {
	tolerance float64
	horizon   float64 // hiddenSweeps, or more

	sweeps      int
	last, ratio float64 // the previous gain, and its ratio to the one before

	// Gains are pooled over windows that grow with the length of the run.
	window, filled  int
	pooled, earlier float64
	trail           [][]float64 // the parameters at the ends of the latest windows, once suspect
	trailELBO       float64     // at the trail's start
}

func newMonitor(tolerance float64) monitor {
	m := monitor{tolerance: tolerance, horizon: hiddenSweeps}
	m.reset()
	return m
}

// reset forgets the history, after q has jumped.
func (m *monitor) reset() {
	*m = monitor{tolerance: m.tolerance, horizon: m.horizon, window: shortestWindow, earlier: math.Inf(1)}
}

// justReset reports whether the last gain was followed by a reset.
func (m *monitor) justReset() bool { return m.tolerance != 0 && m.sweeps == 0 }

// observe takes the gain of the sweep that led to q.
func (m *monitor) observe(gain float64, q observed) verdict {
	if m.tolerance == 0 {
		return moving
	}
	gain = math.Abs(gain) // rounding can give either sign
	ratio := gain / m.last
	rate, steady := max(ratio, m.ratio), ratio-m.ratio <= slowing*(1-m.ratio)
	m.sweeps, m.last, m.ratio = m.sweeps+1, gain, ratio

	// The factor 2 covers a critical point, where gains fall like a power and not geometrically.
	if gain*foreverSweeps <= m.tolerance || steady && rate < 1 && gain*max(m.horizon, 2/(1-rate)) <= m.tolerance {
		return settled
	}
	m.pooled += gain
	if m.filled++; m.filled < m.window {
		return moving
	}
	mean := m.pooled / float64(m.window)
	shrinking := mean < m.earlier
	m.window, m.filled, m.pooled, m.earlier = max(shortestWindow, m.sweeps/8), 0, 0, mean
	if shrinking && m.trail == nil {
		return moving
	}
	return m.follow(mean, q)
}

// follow records q at the ends of three windows, and then judges the path.
func (m *monitor) follow(meanGain float64, q observed) verdict {
	if m.trail == nil {
		m.trailELBO = q.ELBO()
	}
	if m.trail = append(m.trail, q.Parameters(nil)); len(m.trail) < 3 {
		return moving
	}
	trail := m.trail
	m.trail = nil
	switch {
	case drifts(trail[0], trail[1], trail[2]):
		return moving
	case meanGain <= m.tolerance:
		return settled
	case q.ELBO() <= m.trailELBO:
		return stuck
	}
	return moving
}

// drifts reports whether the path a, b, c keeps its direction. Noise and cycles turn back.
func drifts(a, b, c []float64) bool {
	var agreement float64
	for i := range a {
		if term := (b[i] - a[i]) * (c[i] - b[i]); !math.IsNaN(term) { // a state that is ruled out stays at −∞
			agreement += term
		}
	}
	return agreement > 0
}
