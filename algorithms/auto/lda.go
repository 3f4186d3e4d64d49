package auto

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/vibench/vibench/algorithms/internal/family/clusters"
	"github.com/vibench/vibench/model"
)

// planLDA tries other starts, and then merges and splits the topics of the best.
func planLDA(p *model.LDA) plan {
	return func(r *search) []proposal {
		if p.Topics == 1 {
			return nil
		}
		q, tokens := r.q.(clusters.Topics), 0
		for _, words := range p.Documents {
			tokens += len(words)
		}
		after := func(move func(*rand.Rand), work float64) proposal {
			return func(ctx context.Context) error {
				move(r.source)
				r.work += work
				return r.chase(ctx)
			}
		}
		first := func(ctx context.Context) error { return r.sweep(ctx, 2*sweepsPerJump) }
		sweepCost := float64(40*len(r.best) + 1000*len(p.Documents) + 2*tokens*p.Topics)
		count := affordableJumps(sweepCost, 0, min(4*tokens, 200))
		const seedingWork = 11
		return slices.Concat([]proposal{first}, slices.Repeat([]proposal{after(q.Seed, seedingWork), after(q.Restart, 1)}, count/8),
			slices.Repeat([]proposal{after(q.Remix, 1)}, count*3/4))
	}
}
