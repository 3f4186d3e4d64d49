package auto

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/vibench/vibench/algorithms/internal/tables"
)

// tableSearch draws candidates from belief propagation, noisy annealing and shaking, and
// recombines them.
type tableSearch struct {
	*search
	product, donor *tables.Product
	graph          *tables.Graph
	marked         []bool
}

func planFactorGraph(r *search) []proposal {
	const tableEffort = 5_000_000 // rounds times table entries
	product := r.q.(interface{ Product() *tables.Product }).Product()
	g := product.Graph
	if len(g.Factors) == 0 {
		return nil
	}
	s := &tableSearch{search: r, product: product, donor: tables.NewProduct(g), graph: g, marked: make([]bool, g.Variables())}
	rounds := max(1, min(mostRounds, 6*g.Variables(), tableEffort/g.Size()))
	if g.Hard {
		return r.recombine(rounds, s.graft, s.propagate, s.shake, r.restart, s.shake, s.propagate, s.shake)
	}
	return r.recombine(rounds, s.graft, s.propagate, s.cool, s.cool, r.restart, s.cool, r.restart)
}

// settle follows a preference. A search that gives up leaves q at the best, which does no harm.
func (s *tableSearch) settle(ctx context.Context, preference []float64) error {
	const effort = 100_000
	s.work += 2
	if err := s.product.Settle(ctx, preference, effort); !errors.Is(err, tables.ErrGaveUp) {
		return err
	}
	return nil
}

// propagate follows reinforced beliefs, of a random sharpness.
func (s *tableSearch) propagate(ctx context.Context) error {
	const sharpest = 6
	s.work += float64(2 * s.graph.ReinforcedSweeps())
	return s.settle(ctx, s.graph.Reinforce(ctx, s.source, math.Pow(sharpest, s.source.Float64())))
}

// shake sends a few variables of the best q to random states, repairs the conflicts, and lets
// the box re-form while its zeros are soft.
func (s *tableSearch) shake(ctx context.Context) error {
	const share, push, doubt = 0.04, 30, -8
	preference := slices.Clone(s.product.Log)
	for v := range s.graph.Variables() {
		logs := s.graph.Of(preference, v)
		for state := range logs {
			logs[state] = max(logs[state], doubt) + s.source.Float64()
		}
		if s.source.Float64() < share+1/float64(s.graph.Variables()) {
			logs[s.source.IntN(len(logs))] += push
		}
	}
	if err := s.settle(ctx, preference); err != nil {
		return err
	}
	return s.settle(ctx, s.graph.Harden(ctx, s.product.Log, 1+5*s.source.Float64()))
}

// cool sweeps from a random q with noise on the fields, which fades to nothing.
func (s *tableSearch) cool(ctx context.Context) error {
	s.q.Restart(s.source)
	heat := s.graph.Dependence()
	for t := range coolingSweeps {
		level := 1 - float64(t)/coolingSweeps
		for v := range s.graph.Variables() {
			field := s.product.Field(v, s.product.P)
			for state := range field {
				field[state] += level * heat[v] * s.source.NormFloat64()
			}
			s.product.Set(v, field)
		}
		s.work++
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// graft takes into q the patches in which the donor is better.
func (s *tableSearch) graft(donor []float64) (changed bool) {
	g := s.graph
	s.donor.SetAll(donor)
	for v := range s.marked {
		theirs := g.Of(s.donor.P, v)
		for state, p := range g.Of(s.product.P, v) {
			if math.Abs(p-theirs[state]) > visibleDifference/2 || g.Hard && (p == 0) != (theirs[state] == 0) {
				s.marked[v] = true
			}
		}
	}
	neighbours := func(dst []int32, v int) []int32 {
		for _, link := range g.Links(v) {
			dst = append(dst, g.Factors[link.Factor].Scope...)
		}
		return dst
	}
	var factors []int32
	for patch := range patches(s.marked, neighbours) {
		factors = factors[:0]
		for _, v := range patch {
			for _, link := range g.Links(int(v)) {
				factors = append(factors, link.Factor)
			}
		}
		slices.Sort(factors)
		factors = slices.Compact(factors)
		before := s.terms(patch, factors)
		if s.exchange(patch); s.terms(patch, factors) > before+roughGain {
			changed = true
		} else {
			s.exchange(patch)
		}
	}
	return changed
}

// terms is the part of q's ELBO that belongs to the given variables and factors.
func (s *tableSearch) terms(variables, factors []int32) (sum float64) {
	for _, v := range variables {
		sum += s.product.VariableTerm(int(v))
	}
	for _, f := range factors {
		sum += s.product.FactorTerm(int(f))
	}
	return sum
}

// exchange swaps a patch between q and the donor.
func (s *tableSearch) exchange(patch []int32) {
	for _, v := range patch {
		for _, pair := range [...][2][]float64{{s.product.P, s.donor.P}, {s.product.Log, s.donor.Log}} {
			ours, theirs := s.graph.Of(pair[0], int(v)), s.graph.Of(pair[1], int(v))
			for state := range ours {
				ours[state], theirs[state] = theirs[state], ours[state]
			}
		}
	}
}
