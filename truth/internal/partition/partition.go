// Package partition sums a product partition model over all labellings of its items:
//
//	Z = Σ_z Π_k f({i : z_i = k}),  with f(∅) = 1.
//
// A conjugate mixture and LDA both take this form once their parameters are integrated out.
// Items that f cannot tell apart form a group, so a subset is a vector of counts c, one a
// group. Subsets are numbered in mixed radix with group 0 fastest, and carry the weight
// f̃(c) = f(c)/Π c_g!, which turns the sum over splits of a set into a convolution.
//
// With gₖ the k-fold convolution of f̃, the items of one label are the subset c with
// probability ∝ f̃(c)·g_{K−1}(all − c). Two labels need no table, since g₁ = f̃; more labels
// get g_{K−1} by dynamic programming over subsets.
package partition

import (
	"context"
	"math"

	"github.com/vibench/vibench/internal/special"
)

// Model is a product partition model with at least two labels and one item.
type Model struct {
	// Sizes holds the number of items in each group. Large groups are best put first.
	Sizes  []int
	Labels int
	// NewScorer returns a Scorer with scratch space of its own.
	NewScorer func() Scorer
}

// Scorer evaluates log f on a block of subsets: those that take counts[g] items of each group
// g ≥ free, and any number of the groups before it. It fills dst in the order of the subsets.
type Scorer func(dst []float64, free int, counts []int)

// Result is the sum, and the probabilities that it implies.
type Result struct {
	LogZ float64
	// Same[g][h] is the probability that an item of group g has the label of another item of
	// group h. It is 1 on the diagonal for a group of one.
	Same [][]float64
}

// Cost is what Sum needs, in floating point so that it cannot overflow.
type Cost struct {
	// Subsets counts the values of f, and Terms those of the dynamic programme.
	Subsets, Terms, Bytes float64
}

// CostOf gives the cost of summing a model with these groups and labels.
func CostOf(sizes []int, labels int) Cost {
	subsets, splits := 1.0, 1.0
	for _, size := range sizes {
		subsets *= float64(size + 1)
		splits *= float64(size+1) * float64(size+2) / 2
	}
	// A block holds at least the first group. Each task has a tally of that width.
	width := min(subsets, max(blockTarget, float64(sizes[0]+1)))
	cost := Cost{Subsets: subsets, Bytes: 8 * width * (4 + min(mostTasks, subsets/width/leastBlocks))}
	if labels == 2 {
		return cost
	}
	cost.Bytes += 3 * 8 * subsets
	// Each level of the programme drops one item, and sums over the splits that keep the last.
	level := 2
	for g := len(sizes) - 1; g >= 0; g-- {
		for size := float64(sizes[g]); size > 0 && level < labels; size-- {
			cost.Terms += splits * (size + 1) / (size + 3)
			splits *= size / (size + 2)
			level++
		}
	}
	// The terms within the first group alone are not vectorised.
	const scalarTerm = 15
	first := float64(sizes[0])
	cost.Terms += scalarTerm * first * first * float64(level-2)
	return cost
}

// Sum returns log Z and the probabilities of sharing a label.
func Sum(ctx context.Context, m Model) (Result, error) {
	l := newLattice(m.Sizes)
	newBlocks := func() blockSource { return l.weights(m.NewScorer()) }
	newOthers := newBlocks
	if m.Labels > 2 {
		own, err := l.tabulate(ctx, newBlocks)
		if err != nil {
			return Result{}, err
		}
		others, err := l.power(ctx, own, m.Labels-1)
		if err != nil {
			return Result{}, err
		}
		newBlocks, newOthers = l.reader(own), l.reader(others)
	}
	total, err := l.pair(ctx, newBlocks, newOthers, m.Labels == 2)
	if err != nil {
		return Result{}, err
	}
	result := Result{LogZ: total.shift + math.Log(total.mass), Same: l.same(total, m.Labels)}
	for _, size := range m.Sizes {
		result.LogZ += special.LogGamma(float64(size + 1))
	}
	return result, nil
}
