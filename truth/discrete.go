package truth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/junction"
)

// discrete judges the families that are a product of tables: factor_graph and ising.
type discrete struct {
	states    []int
	first     []int // where each variable's states start in a list of all states
	observed  bool
	variables func() []model.Variable
	graph     func() junction.Graph
	// expectProduct is E_q[log p*] for a q whose variables are independent.
	expectProduct func(q *discreteQ) junction.Expectation
}

func newDiscrete(p model.Problem, states []int, factors func() []junction.Factor) *discrete {
	j := &discrete{
		states:    states,
		first:     make([]int, len(states)+1),
		variables: sync.OnceValue(p.Variables),
		graph:     sync.OnceValue(func() junction.Graph { return junction.Graph{States: states, Factors: factors()} }),
	}
	for v, k := range states {
		j.first[v+1] = j.first[v] + k
	}
	return j
}

func (j *discrete) posterior(ctx context.Context, options Options) (*Posterior, error) {
	result, err := junction.Solve(ctx, j.graph(), options.MaxMemory)
	if err != nil {
		return nil, j.explain(err)
	}
	return j.describe(result, fmt.Sprintf("junction tree, width %d", result.Width)), nil
}

func (j *discrete) describe(result *junction.Result, method string) *Posterior {
	logZ := dist.Rounded(result.LogZ, result.Magnitude)
	logZ.Method = method
	factors := make([]dist.Distribution, len(j.states))
	for v, p := range result.Marginals {
		factors[v] = dist.Categorical{P: p}
	}
	return &Posterior{
		LogZ:       logZ,
		Summary:    j.summary(func(v int) []float64 { return result.Marginals[v] }),
		Projection: dist.Product{Factors: factors},
	}
}

func (j *discrete) summary(marginal func(v int) []float64) Summary {
	marginals := make([]Marginal, len(j.states))
	for v, variable := range j.variables() {
		marginals[v] = Marginal{Variable: variable, Probabilities: marginal(v)}
	}
	return Summary{Variables: marginals}
}

// explain puts an error of package junction in the judge's terms.
func (j *discrete) explain(err error) error {
	if limit := junction.LimitError(""); errors.As(err, &limit) {
		return outOfReach("%s", limit)
	}
	if errors.Is(err, junction.ErrZero) && j.observed {
		return errors.New("impossible evidence: every state that agrees with it has weight zero, so Z = 0")
	}
	return err
}

// discreteOf validates a factor_graph or an ising problem and returns its judge.
func discreteOf(p model.Problem) (*discrete, error) {
	j, err := NewJudge(p, Options{})
	if err != nil {
		return nil, err
	}
	family, ok := j.family.(*discrete)
	if !ok {
		return nil, fmt.Errorf("only factor_graph and ising problems can be enumerated, not %s", p.Family())
	}
	return family, nil
}

// Enumerate solves a factor_graph or an ising problem by brute force, as a check on Solve.
// It reaches 2²⁶ joint states of the variables that are not observed.
func Enumerate(ctx context.Context, p model.Problem) (*Posterior, error) {
	j, err := discreteOf(p)
	if err != nil {
		return nil, err
	}
	result, err := junction.Enumerate(ctx, j.graph())
	if err != nil {
		return nil, j.explain(err)
	}
	return j.describe(result, "enumeration"), nil
}

// maxJoint is the length of the longest table that Joint returns.
const maxJoint = 1 << 24

// Joint lists log p(z), normalised, for every joint state of a small factor_graph or ising
// problem, with the last variable changing fastest. Observed variables keep their place: a
// state off the evidence has −Inf.
func Joint(p model.Problem) ([]float64, error) {
	j, err := discreteOf(p)
	if err != nil {
		return nil, err
	}
	size := 1
	for _, k := range j.states {
		if size *= k; size > maxJoint {
			return nil, outOfReach("the joint table would have more than %d entries", maxJoint)
		}
	}
	result, err := junction.Enumerate(context.Background(), j.graph())
	if err != nil {
		return nil, j.explain(err)
	}
	table := slices.Repeat([]float64{math.Inf(-1)}, size)
	err = j.graph().Each(context.Background(), func(state []int, logWeight float64) {
		cell := 0
		for v, s := range state {
			cell = cell*j.states[v] + s
		}
		table[cell] = logWeight - result.LogZ
	})
	return table, err
}
