package auto

import (
	"context"
	"iter"
	"slices"
)

// Two local optima of a sparse graph differ in patches that do not touch, and each is better
// in some. Taking the better side of every patch gives a q above both (Whitley, Hains and Howe
// 2009, Tunneling between optima), so that candidates add up where plain restarts compete.

// visibleDifference is the change in a probability or a spin's mean that puts it in a patch.
const visibleDifference = 0.15

// patches yields the connected sets of marked variables, and clears the marks. The function
// neighbours appends a variable's neighbours, perhaps with repeats or with itself.
func patches(marked []bool, neighbours func(dst []int32, v int) []int32) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		var patch, near []int32
		for seed := range marked {
			if !marked[seed] {
				continue
			}
			patch, marked[seed] = append(patch[:0], int32(seed)), false
			for head := 0; head < len(patch); head++ {
				near = neighbours(near[:0], int(patch[head]))
				for _, u := range near {
					if marked[u] {
						patch, marked[u] = append(patch, u), false
					}
				}
			}
			if !yield(patch) {
				return
			}
		}
	}
}

// recombine plans a climb from the default start, and then rounds that take the draws in turn.
// Each grafts the worse of its candidate and the best onto the better; graft moves patches into
// q from a donor's parameters, which it may overwrite.
func (r *search) recombine(rounds int, graft func(donor []float64) (changed bool), draws ...proposal) []proposal {
	const sweepLimit = 60
	relax := func(ctx context.Context) error { return r.sweep(ctx, sweepLimit) }
	var (
		donor []float64
		drawn int
	)
	round := func(ctx context.Context) error {
		draw := draws[drawn%len(draws)]
		drawn++
		if err := draw(ctx); err != nil {
			return err
		}
		if err := relax(ctx); err != nil {
			return err
		}
		if r.evaluate() > r.elbo {
			donor = append(donor[:0], r.best...)
		} else {
			donor = r.q.Parameters(donor[:0])
			r.q.SetParameters(r.best)
		}
		r.work++
		if !graft(donor) {
			return nil
		}
		return relax(ctx)
	}
	return append([]proposal{relax}, slices.Repeat([]proposal{round}, rounds)...)
}

// restart draws a random start.
func (r *search) restart(context.Context) error {
	r.q.Restart(r.source)
	return nil
}
