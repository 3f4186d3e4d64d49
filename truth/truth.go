// Package truth is the judge: it finds exact posteriors, and the ELBO of any q. Every result
// states its method and its error, and a problem past a method's reach is refused before
// anything large is allocated.
//
// It shares no inference code with package algorithms, and never imports it.
//
// Each family has the files that bear its name, and families.go lists them. What families share
// is in discrete*.go for products of tables, labels.go for the mixture and LDA, and continuous.go
// for the rest, which binds a q (binding.go) as a mixture of parts (part*.go) made of blocks
// (block.go). The solvers are in the internal packages.
package truth

import (
	"context"
	"errors"
	"fmt"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/model"
)

// DefaultMaxMemory is the limit, in bytes, when Options has none.
const DefaultMaxMemory = 2 << 30

// Options bounds the judge's work. The zero value is usable.
type Options struct {
	// MaxMemory is the most, in bytes, that an exact method may allocate.
	MaxMemory int64
	// Seed drives the methods that sample.
	Seed uint64
}

// ErrOutOfReach is wrapped by the error for a sound problem that no method can solve within
// the limits. Any other error from Solve means that the problem has no posterior.
var ErrOutOfReach = errors.New("no exact answer")

func outOfReach(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrOutOfReach, fmt.Sprintf(format, args...))
}

// Posterior is the truth about a problem.
type Posterior struct {
	// LogZ is the log evidence. Its Method reads as a short phrase: "junction tree, width 13".
	LogZ dist.Estimate
	Summary
	// Projection is the mean-field product whose moments match the posterior's, which
	// minimises KL(p‖q), as a q for this problem. It is nil if that is not known.
	Projection dist.Distribution
	// Optimum is the best fully factorised q, if it has a closed form.
	Optimum dist.Distribution
}

// Summary describes a posterior or an approximation in the problem's own variables.
type Summary struct {
	Variables []Marginal
	// SameCluster holds the probability that two observations share a label, for the families
	// that have no Variables.
	SameCluster [][]float64
}

// Marginal describes one variable.
type Marginal struct {
	model.Variable
	// Probabilities is set for a discrete variable.
	Probabilities []float64
	// Mean and SD are set for the others, and are NaN where the moment does not exist.
	Mean, SD float64
	// Inclusion is the probability that a spike-and-slab coefficient is not zero.
	Inclusion *float64
	// Law is the whole marginal of a continuous variable, on its own scale, or nil if only
	// the moments are known.
	Law dist.Scalar
}

// judge is what a family supplies. It is made for one valid problem, and may cache.
type judge interface {
	posterior(context.Context, Options) (*Posterior, error)
	// elbo is E_q[log p*] + H(q) for a valid q; a q that does not fit the problem is an error.
	elbo(context.Context, dist.Distribution, Options) (dist.Estimate, error)
	summarize(dist.Distribution) (Summary, error)
}

// Judge answers questions about one problem. It is not safe for concurrent use.
type Judge struct {
	family  judge
	options Options
}

// NewJudge validates a problem and returns its judge.
func NewJudge(p model.Problem, options Options) (*Judge, error) {
	if p == nil {
		return nil, errors.New("no problem given")
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if options.MaxMemory <= 0 {
		options.MaxMemory = DefaultMaxMemory
	}
	family := judgeOf(p)
	if family == nil {
		return nil, fmt.Errorf("no judge for a problem of type %T; wrap a log density in model.Custom", p)
	}
	return &Judge{family, options}, nil
}

// Posterior solves the problem.
func (j *Judge) Posterior(ctx context.Context) (*Posterior, error) {
	return j.family.posterior(ctx, j.options)
}

// ELBO is E_q[log p*] + H(q), so that KL(q‖p) = log Z − ELBO. It needs no posterior, and so
// serves problems that are out of reach. Its value is NaN for draws without their densities.
func (j *Judge) ELBO(ctx context.Context, q dist.Distribution) (dist.Estimate, error) {
	if err := validate(q); err != nil {
		return dist.Estimate{}, err
	}
	return j.family.elbo(ctx, q, j.options)
}

// Summarize describes q in the same terms as the posterior.
func (j *Judge) Summarize(q dist.Distribution) (Summary, error) {
	if err := validate(q); err != nil {
		return Summary{}, err
	}
	return j.family.summarize(q)
}

func validate(q dist.Distribution) error {
	if q == nil {
		return errors.New("no q given")
	}
	return q.Validate()
}

// Solve returns the exact posterior of a problem.
func Solve(ctx context.Context, p model.Problem, options Options) (*Posterior, error) {
	j, err := NewJudge(p, options)
	if err != nil {
		return nil, err
	}
	return j.Posterior(ctx)
}
