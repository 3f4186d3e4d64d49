package discrete

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/internal/convergence"
	"github.com/vibench/vibench/algorithms/internal/tables"
	"github.com/vibench/vibench/algorithms/meanfield"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/model"
)

// factorGraph is one categorical a variable, with the target
//
//	log t_v(s) = Σ_{f ∋ v} E[log f | z_v = s] + const
//
// which is −∞ for a state that meets a zero under the others' support. An update from a finite
// ELBO therefore keeps it finite. Parameters are log q, over the states of each variable in turn.
type factorGraph struct {
	q     *tables.Product
	stale []float64 // the probabilities before a simultaneous sweep
	field []float64
}

// NewFactorGraph returns the coordinates of a factor graph, one categorical a variable.
func NewFactorGraph(ctx context.Context, p *model.FactorGraph, source *rand.Rand) (meanfield.Coordinates, error) {
	g, err := tables.New(ctx, p)
	if err != nil {
		return nil, err
	}
	c := &factorGraph{q: tables.NewProduct(g)}
	if g.Hard {
		return c, c.findStart(ctx, source)
	}
	// All variables lean to their low states: independent leanings would freeze into domains.
	const lean = 0.4
	for v := range g.Variables() {
		logs, slope := g.Of(c.q.Log, v), lean/float64(max(1, g.States(v)-1))
		for s := range logs {
			logs[s] -= slope * float64(s) * (1 - source.Float64())
		}
		c.q.Set(v, logs)
	}
	return c, nil
}

// findStart takes the best of a few boxes of states that have no zero in them.
func (c *factorGraph) findStart(ctx context.Context, source *rand.Rand) error {
	const (
		firstEffort = 1_000_000_000 // some seconds of search
		mostGuides  = 4
		guideSize   = 200_000 // the size of graph that can afford a second guide
		penalty     = 6
	)
	g, sharpness := c.q.Graph, 2.0
	if err := c.q.Settle(ctx, g.Reinforce(ctx, source, sharpness), firstEffort); err != nil {
		return err
	}
	best, elbo := c.Parameters(nil), c.ELBO()
	try := func(preference []float64) {
		if c.q.Settle(ctx, preference, 0) != nil {
			return
		}
		if now := c.ELBO(); now > elbo+convergence.Roundoff(elbo)+algorithms.DefaultTolerance {
			best, elbo = c.Parameters(best[:0]), now
		}
	}
	for range min(mostGuides-1, g.Variables()/8, guideSize/g.Size()) {
		sharpness++
		try(g.Reinforce(ctx, source, sharpness))
	}
	// Softening the zeros lets the box trade an improbable state for room elsewhere.
	try(g.Harden(ctx, best, penalty))
	c.q.SetAll(best)
	return ctx.Err()
}

func (c *factorGraph) Blocks() int { return c.q.Graph.Variables() }

func (c *factorGraph) Update(s meanfield.Sweep) (gain float64) {
	if s.Simultaneous {
		c.stale = append(c.stale[:0], c.q.P...)
	}
	plain := s.Rate == 1 && s.InverseTemperature == 1 && !s.Simultaneous
	for v := range s.Blocks(c.Blocks()) {
		if plain {
			gain += c.q.Improve(v)
		} else {
			gain += c.move(v, s)
		}
	}
	return gain
}

// move is the damped, tempered or simultaneous update of one variable.
func (c *factorGraph) move(v int, sweep meanfield.Sweep) (gain float64) {
	seen := c.q.P
	if sweep.Simultaneous {
		seen = c.stale
	}
	field := append(c.field[:0], c.q.Field(v, seen)...)
	c.field = field
	for s := range field {
		field[s] *= sweep.InverseTemperature
	}
	_, gain = c.q.Target(v, field)
	logs, widens := c.q.Graph.Of(c.q.Log, v), false
	for s, target := range field {
		if tables.Possible(logs[s]) {
			field[s] += (1 - sweep.Rate) * (logs[s] - target)
		} else if tables.Possible(target) {
			// No share of the way from −∞ is finite, so a new state enters with that share of its mass.
			field[s], widens = target+math.Log(sweep.Rate), true
		}
	}
	if widens && sweep.Simultaneous {
		// Neighbours that widened together could meet in a zero. The earlier one has the right of way.
		for s, now := range c.q.Field(v, c.q.P) {
			if !tables.Possible(now) {
				field[s] = now
			}
		}
	}
	c.q.Set(v, field)
	return gain
}

func (c *factorGraph) ELBO() float64 { return c.q.ELBO() }

func (c *factorGraph) Approximation() dist.Distribution {
	return c.q.Graph.Distribution(slices.Clone(c.q.P))
}

func (c *factorGraph) Parameters(dst []float64) []float64 { return append(dst, c.q.Log...) }

func (c *factorGraph) SetParameters(logs []float64) bool {
	for v := range c.Blocks() {
		if !special.Finite(slices.Max(c.q.Graph.Of(logs, v))) {
			return false
		}
	}
	c.q.SetAll(logs)
	return true
}

// Restart draws each variable uniformly from its simplex, and from there finds a box with no
// zero in it. If a short search finds none, q stays where it is.
func (c *factorGraph) Restart(source *rand.Rand) {
	const penalty, effort = 0.5, 1_000_000
	g, ctx := c.q.Graph, context.Background()
	if logs := g.Random(source); g.Hard {
		_ = c.q.Settle(ctx, g.Harden(ctx, logs, penalty), effort)
	} else {
		c.q.SetAll(logs)
	}
}

func (c *factorGraph) Peaked() bool { return len(c.q.Graph.Factors) == 0 }

func (c *factorGraph) Nudge(source *rand.Rand) {
	for i := range c.q.Log {
		c.q.Log[i] += meanfield.NudgeSize * source.NormFloat64()
	}
	c.q.SetAll(c.q.Log)
}

// Product gives q itself, for moves that know about tables.
func (c *factorGraph) Product() *tables.Product { return c.q }
