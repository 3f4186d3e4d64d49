package partition

import (
	"context"
	"math"
	"slices"

	"github.com/vibench/vibench/internal/parallel"
	"github.com/vibench/vibench/internal/progress"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// power returns log gₖ, the k-fold convolution of f̃, on all subsets. Some label holds the last
// item of a subset s, of group G say, so that
//
//	gₖ(s) = k · Σ_c (c_G/s_G) · f̃(c) · gₖ₋₁(s − c).
//
// Every term is positive. As s − c never has the last item of all, each level down needs one
// item fewer, and the whole costs ¾·3ⁿ terms for n distinct items, whatever k is.
func (l *lattice) power(ctx context.Context, f []float64, k int) ([]float64, error) {
	const subsetsPerTask = 64
	// Level k − depth is needed on the subsets up to last[depth], which lacks depth items.
	last := []int{len(f) - 1}
	needed := 0
	for top := last[0]; top > 0 && len(last) < k; {
		needed += top
		top -= l.strides[l.lastGroup(top)]
		last = append(last, top)
	}
	task := progress.Start(ctx, "convolving subsets", int64(needed))
	defer task.Done()

	// The deepest level is g₁ = f̃, or else is needed only at the empty set, where all are 1.
	previous, next := slices.Clone(f), make([]float64, len(f))
	workers := make([]convolver, parallel.Workers(parallel.Chunks(len(f), subsetsPerTask)))
	for depth := len(last) - 2; depth >= 0; depth-- {
		logLabels := math.Log(float64(k - depth))
		parallel.Ranges(last[depth], subsetsPerTask, func(worker, _, lo, hi int) {
			if ctx.Err() != nil {
				return
			}
			for s := lo + 1; s <= hi; s++ {
				next[s] = logLabels + workers[worker].split(l, f, previous, s)
			}
			task.Add(int64(hi - lo))
		})
		previous, next = next, previous
	}
	return previous, ctx.Err()
}

// lastGroup is the last group of which a subset, not empty, has an item.
func (l *lattice) lastGroup(subset int) int {
	g := len(l.sizes) - 1
	for l.strides[g] > subset {
		g--
	}
	return g
}

// convolver is one worker's scratch space.
type convolver struct {
	counts       []int
	inner, outer []int // every part of a subset is one inner part plus one outer part
	terms        []float64
}

// split returns log Σ_c (c_G/s_G)·f̃(c)·g(s − c), given the logarithms of f̃ and g.
func (v *convolver) split(l *lattice, f, g []float64, s int) float64 {
	const innerTarget, termsTarget = 64, 1024
	v.counts = slices.Grow(v.counts[:0], len(l.sizes))[:len(l.sizes)]
	l.decode(v.counts, s)
	top := l.lastGroup(s)
	v.inner, v.outer = append(v.inner[:0], 0), append(v.outer[:0], 0)
	for group, count := range v.counts[:top] {
		if len(v.inner) < innerTarget {
			v.inner = extend(v.inner, count, l.strides[group])
		} else {
			v.outer = extend(v.outer, count, l.strides[group])
		}
	}
	total, terms := math.Inf(-1), v.terms[:0]
	for c := 1; c <= v.counts[top]; c++ {
		logShare := math.Log(float64(c) / float64(v.counts[top]))
		for i, outer := range v.outer {
			part := c*l.strides[top] + outer
			terms = slices.Grow(terms, len(v.inner))
			gather(terms[len(terms):len(terms)+len(v.inner)], f[part:], g[:s-part+1], v.inner)
			terms = terms[:len(terms)+len(v.inner)]
			if len(terms) < termsTarget && i < len(v.outer)-1 {
				continue
			}
			if peak := vec.Max(terms); !math.IsInf(peak, -1) {
				total = special.LogAddExp(total, logShare+peak+math.Log(vec.ExpSum(terms, terms, -peak)))
			}
			terms = terms[:0]
		}
	}
	v.terms = terms
	return total
}

// extend adds to each part from 1 to count items of the group with that stride.
func extend(parts []int, count, stride int) []int {
	before := parts
	for c := 1; c <= count; c++ {
		for _, part := range before {
			parts = append(parts, part+c*stride)
		}
	}
	return parts
}

// gather pairs f, read forwards, with g, read backwards from its end.
func gather(dst, f, g []float64, parts []int) {
	end := len(g) - 1
	dst = dst[:len(parts)]
	for i, part := range parts {
		dst[i] = f[part] + g[end-part]
	}
}
