package meanfield

import (
	"math"
	"slices"
	"testing"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/testkit"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/model/generate"
)

func TestDeckDealsEvenlyWhenTheBatchDoesNotDivide(t *testing.T) {
	const cards, hand, deals = 10, 4, 20_000
	source := rng.New(1, rng.Fit)
	d, seen := deck{source: source, cards: source.Perm(cards), hand: hand}, make([]float64, cards)
	for range deals {
		batch := slices.Sorted(slices.Values(d.deal()))
		if len(slices.Compact(slices.Clone(batch))) != hand {
			t.Fatalf("dealt %v", batch)
		}
		for _, card := range batch {
			seen[card]++
		}
	}
	const share = float64(hand) / cards
	for card, count := range seen {
		if math.Abs(count-deals*share) > 5*math.Sqrt(deals*share*(1-share)) {
			t.Errorf("card %d came %v times in %d deals", card, count, deals)
		}
	}
}

func TestUnderflowingWordsKeepTheirTokens(t *testing.T) {
	p := &model.LDA{Documents: [][]int{{0, 0, 1}}, Vocabulary: 2, Topics: 2, Prior: model.LDAPrior{Alpha: 1e-6, Eta: 1e-6}}
	l := newLDA(p, rng.New(1, rng.Fit))
	// The document rules out topic 1, and topic 0 rules out word 0 even more firmly.
	copy(l.topics.Data, []float64{1e-6, 1, 1, 1})
	copy(l.shares.Data, []float64{1, 1e-5})
	if elbo, _ := l.assign(1, false); !finite(elbo) {
		t.Errorf("the ELBO is %v", elbo)
	}
	for i, want := range []float64{0, 2, 1, 0} {
		testkit.Close(t, "λ", l.topicTargets.Data[i], 1e-6+want, 1e-15)
	}
	testkit.Close(t, "γ", l.shareTargets.Data[1], 1e-6+2, 1e-15)
}

func TestBlockedRegressionKeepsItsDigitsFarFromTheOrigin(t *testing.T) {
	slope := func(offset float64) (mean, tau float64) {
		p := &model.LinearRegression{Prior: model.NormalGammaPrior{Precision: model.PerCoefficient{1e-40}, Shape: 1, Rate: 1}}
		for i := range 50 {
			x := float64(i%7) / 4
			p.X, p.Y = append(p.X, []float64{1, x + offset}), append(p.Y, 3*x+float64(i%3)+offset)
		}
		q, err := New(t.Context(), p, rng.New(1, rng.Fit))
		if err != nil {
			t.Fatal(err)
		}
		q.(Solver).Solve()
		if gain := q.Update(FullSweep()); gain > 1e-25 {
			t.Errorf("a sweep from the solution gains %v", gain)
		}
		factors := q.Approximation().(dist.Product).Factors
		return factors[0].(dist.MVNormal).Mean[1], factors[1].(dist.Gamma).Rate
	}
	nearMean, nearRate := slope(0)
	farMean, farRate := slope(1e8)
	testkit.Close(t, "slope", farMean, nearMean, 1e-12)
	testkit.Close(t, "rate of τ", farRate, nearRate, 1e-12)
}

func BenchmarkConjugateSweep(b *testing.B) {
	clusters := func(d, k int) func() model.Problem {
		return func() model.Problem {
			return generate.GaussianMixture(generate.Clusters{Points: 100_000, Dimension: d, Components: k, Spread: 3}, 1)
		}
	}
	for _, c := range []struct {
		name    string
		problem func() model.Problem
	}{
		{"mixture/d=2/K=8", clusters(2, 8)},
		{"mixture/d=16/K=16", clusters(16, 16)},
		{"spike_slab", func() model.Problem { return generate.SpikeSlab(1000, 5000, 0.5, 1) }},
		{"lda", func() model.Problem {
			return generate.LDA(generate.Corpus{Documents: 2000, Length: 100, Vocabulary: 5000, Topics: 20, Alpha: 0.1, Eta: 0.05}, 1)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			q, err := New(b.Context(), c.problem(), rng.New(1, rng.Fit))
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				q.Update(FullSweep())
			}
		})
	}
}
