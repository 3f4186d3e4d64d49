// Package spins is an algorithm of a user's own: coordinate ascent for Ising models. Its test
// file checks it against the laws, benchmarks it and gates it. Copy both into any module.
package spins

import (
	"context"
	"math"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/model"
)

// Algorithm says what the method serves and promises, and how a run starts.
func Algorithm() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:     "spins",
		Families: []string{"ising"},
		Claims:   []algorithms.Claim{algorithms.Monotone, algorithms.Stationary, algorithms.Deterministic},
		Start: func(_ context.Context, p model.Problem, s algorithms.Settings) (algorithms.Run, error) {
			m := p.(*model.Ising)
			return &run{m, make([]float64, len(m.Field)), s.Tolerance}, nil
		},
	}
}

type run struct {
	*model.Ising
	mean      []float64
	tolerance float64
}

// Step sets each spin's mean to tanh(h_i + Σ J_ij·m_j).
func (r *run) Step(context.Context) (algorithms.Progress, error) {
	var moved float64
	for i, field := range r.Field {
		for _, e := range r.Edges {
			if e.I == i || e.J == i {
				field += e.Coupling * r.mean[e.I+e.J-i]
			}
		}
		moved += math.Abs(math.Tanh(field) - r.mean[i])
		r.mean[i] = math.Tanh(field)
	}
	return algorithms.Progress{Work: 1, Converged: moved < r.tolerance}, nil
}

func (r *run) Approximation() dist.Distribution {
	var q dist.Product
	for _, m := range r.mean {
		q.Factors = append(q.Factors, dist.Categorical{P: []float64{(1 - m) / 2, (1 + m) / 2}})
	}
	return q
}
