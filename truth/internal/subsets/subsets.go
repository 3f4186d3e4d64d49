// Package subsets sums a spike-and-slab regression over all 2ᵖ choices of its predictors.
//
// The problem comes as a triangular least-squares system in which the slabs are unit normals.
// To include the first coefficient is to integrate it out, which just drops the first row and
// column. To exclude it is to drop its column and rotate its row into the others. A node with m
// coefficients left costs O(m³) and there are 2ᵖ⁻ᵐ of them, so a submodel costs O(1). Each is at
// most p rotations from the original system: errors do not build up along the enumeration.
//
// On the way back each node gives the mean and a triangular factor of the covariance of its
// coefficients, so that no variance is ever found by subtraction.
package subsets

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/parallel"
	"github.com/vibench/vibench/internal/progress"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// MaxCoefficients is the largest p that Sum takes: about a minute's work.
const MaxCoefficients = 32

const (
	// batch is the number of nodes of one depth that are worked on together.
	batch = 256
	// tasks is the number of batches that are handed out to threads.
	tasks = 8
	// reportAt is the number of coefficients left at the nodes that report progress.
	reportAt = 8
)

// Result describes the mixture of all submodels.
type Result struct {
	// LogWeight is the log of Σ_γ prior(γ)·∫ exp(−½‖y − R·u‖²) d(u_γ/√(2π)), with u = 0 outside γ.
	LogWeight           float64
	Inclusion, Mean, SD []float64
}

// Memory bounds the bytes that Sum allocates for p coefficients.
func Memory(p int) int64 {
	cells := 0
	for m := 1; m <= p; m++ {
		nodes := min(1<<(p-m), batch*tasks)
		cells += (2*m*m + 5*m + 4) * (2*nodes + padding)
		if nodes == batch*tasks {
			cells += (2*m*m + 5*m + 4) * 2 * padding * tasks
		}
	}
	return 8 * int64(cells)
}

// Sum takes the p×(p+1) system [R y], where R is upper triangular with a positive diagonal, and a
// prior probability of inclusion strictly between 0 and 1. Its result does not depend on the
// number of threads.
func Sum(ctx context.Context, system vec.Matrix, inclusion float64) (Result, error) {
	p := system.Rows
	task := progress.Start(ctx, "submodels", 1<<p)
	defer task.Done()
	w := &walker{ctx: ctx, task: task, logIn: special.Log(inclusion), logOut: math.Log1p(-inclusion), levels: make([]level, p+1), top: true}
	root, mixture := newGrid(p, p+1, 1), newMixture(p, 1)
	for i := range p {
		for j := i; j <= p; j++ {
			root.at(i, j)[0] = system.At(i, j)
		}
	}
	if err := w.visit(root, mixture); err != nil {
		return Result{}, err
	}
	result := Result{mixture.logWeight()[0], make([]float64, p), make([]float64, p), make([]float64, p)}
	for j := range p {
		k, variance := p-1-j, 0.0
		for i := range k + 1 {
			variance += mixture.factor.at(i, k)[0] * mixture.factor.at(i, k)[0]
		}
		result.Inclusion[j], result.Mean[j], result.SD[j] = min(1, mixture.inclusion(k)[0]), mixture.mean(k)[0], math.Sqrt(variance)
	}
	return result, nil
}

// walker is one thread's descent.
type walker struct {
	ctx           context.Context
	task          progress.Task
	logIn, logOut float64
	levels        []level // by the number of coefficients left
	top           bool    // above the depth at which threads share the work
}

// level holds the children of a batch of n nodes: the first n include the coefficient, and the
// second n exclude it.
type level struct {
	systems  grid
	mixtures mixture
	scratch  grid
}

// visit finds the mixture below each of a batch of systems, which it overwrites.
func (w *walker) visit(systems grid, out mixture) error {
	m, n := systems.rows, systems.lanes
	l := &w.levels[m]
	if l.scratch.data == nil {
		*l = level{newGrid(m-1, m, 2*n), newMixture(m-1, 2*n), newGrid(1, m+scratchRuns, n)}
	}
	l.split(systems)
	var err error
	switch {
	case m == 1: // The children have no coefficients, and the weight 1 that they were made with.
	case w.top && 2*n == batch*tasks && m > reportAt+1:
		err = w.share(l)
	case w.top && m > reportAt+1 || 2*n <= batch:
		err = w.visit(l.systems, l.mixtures)
	default:
		for lo := 0; lo < 2*n && err == nil; lo += batch {
			err = w.visit(l.systems.slice(lo, batch), l.mixtures.slice(lo, batch))
		}
	}
	if err != nil {
		return err
	}
	l.merge(systems, out, w.logIn, w.logOut)
	if m == reportAt {
		w.task.Add(int64(n) << m)
		return w.ctx.Err()
	}
	return nil
}

// share visits the batches of a level's children on all threads.
func (w *walker) share(l *level) error {
	var errs [tasks]error
	walkers := make([]walker, parallel.Workers(tasks))
	for i := range walkers {
		walkers[i] = *w
		walkers[i].levels, walkers[i].top = make([]level, len(w.levels)), false
	}
	parallel.For(tasks, func(worker, task int) {
		errs[task] = walkers[worker].visit(l.systems.slice(task*batch, batch), l.mixtures.slice(task*batch, batch))
	})
	return cmp.Or(errs[:]...)
}

// Full is the Result for the one submodel that includes every coefficient, at any p.
func Full(system vec.Matrix) Result {
	p := system.Rows
	lower := system.Slice(0, p, 0, p).Transposed()
	result := Result{-linalg.LogDetTriangular(lower), slices.Repeat([]float64{1}, p), make([]float64, p), make([]float64, p)}
	for k := range p {
		result.Mean[k] = system.At(k, p)
	}
	linalg.SolveLowerT(lower, result.Mean)
	inverse := linalg.InverseLower(lower)
	vec.ColumnDots(result.SD, inverse, inverse)
	vec.Sqrt(result.SD, result.SD)
	return result
}
