// Package meanfield is coordinate ascent by log q_k = E[log p*] + const. A family supplies
// the updates, as Coordinates; a schedule orders them, and is written once for all families.
//
// This package holds the interfaces and the schedules, one a file. Package cavi joins them to the
// built-in families; Starter joins them to your own.
package meanfield

import (
	"iter"
	"math/rand/v2"

	"github.com/vibench/vibench/dist"
)

// Coordinates is a family's mean-field state: a q in blocks that are updated one at a time.
type Coordinates interface {
	Blocks() int
	// Update moves blocks towards their targets t_k ∝ exp E[log p*] and returns the sum of
	// KL(q_k‖t_k), each taken just before its move. In an undamped sequential sweep at
	// temperature 1 that is the rise of the ELBO. It has no term from a constant in log p*.
	Update(Sweep) (gain float64)
	// ELBO is that of the current q, constants included.
	ELBO() float64
	// Approximation returns a copy of the current q.
	Approximation() dist.Distribution
	// Parameters appends q to dst in coordinates where extrapolation makes sense.
	Parameters(dst []float64) []float64
	// SetParameters is the inverse of Parameters. If they describe no distribution it reports
	// false, and the caller must set valid ones next.
	SetParameters([]float64) bool
	// Restart draws a random start from the whole range of q, with a finite ELBO.
	Restart(*rand.Rand)
}

// Sweep is a batch of block updates.
type Sweep struct {
	// Order lists the blocks to update; nil means all, in the family's own fastest order.
	Order []int
	// Rate in (0, 1] is how far a block's natural parameters move towards the target's.
	Rate float64
	// InverseTemperature in (0, 1] tempers the target, in the blocks where that is proper.
	InverseTemperature float64
	// Simultaneous takes every target from the q before the sweep.
	Simultaneous bool
}

// Blocks yields the sweep's order over n blocks.
func (s Sweep) Blocks(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if s.Order != nil {
			n = len(s.Order)
		}
		for k := range n {
			if s.Order != nil {
				k = s.Order[k]
			}
			if !yield(k) {
				return
			}
		}
	}
}

// Nudger is Coordinates whose stationary points are tested before a run ends on one.
type Nudger interface {
	// Peaked reports that a stationary q is surely a local maximum. False means not known.
	Peaked() bool
	// Nudge moves q a little way in a random direction, keeping its ELBO finite.
	Nudge(*rand.Rand)
}

// NudgeSize is the size of a Nudge, in a log-odds or in standard deviations.
const NudgeSize = 0.03

// Solver is Coordinates whose one optimum has a closed form.
type Solver interface {
	// Solve moves q to it.
	Solve()
}

// Ridged is Coordinates that can see past the gains of single blocks, which along a narrow ridge
// are no more than rounding.
type Ridged interface {
	// HiddenRise is what a step of all blocks together would gain. It leaves q as it is.
	HiddenRise() float64
}

// Fallible is Coordinates that may know why an Update was not a number.
type Fallible interface {
	Err() error
}
