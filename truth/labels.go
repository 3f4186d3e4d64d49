package truth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/truth/internal/partition"
)

// What the mixture and LDA share: each observation has one of K exchangeable labels.

const (
	// mostSameCluster and mostSummarized bound the observations for which the posterior and a
	// q get their n×n matrix.
	mostSameCluster, mostSummarized = 2000, 500
	// labelBudget bounds a sum over labellings, in nominal nanoseconds of one thread.
	labelBudget = 45e9
	// termCost is that of one term of the subset programme.
	termCost = 2.5
)

// labelling is a posterior over labels alone, with the parameters integrated out.
type labelling struct {
	partition.Model
	// groupOf gives each observation's group.
	groupOf []int
	// constant is what log Z has beside the sum over labellings, and magnitude is the size of
	// the terms of both.
	constant, magnitude float64
	// subsetCost is the time of one value of f, in nominal nanoseconds.
	subsetCost float64
	// whole is log f of all observations, for when there is only one labelling.
	whole func(context.Context) (float64, error)
	// items names the observations and labels the labels, in a refusal.
	items, labels string
}

// affordable reports whether groups of these sizes can be summed.
func (l *labelling) affordable(sizes []int, options Options) bool {
	cost := partition.CostOf(sizes, l.Labels)
	return cost.Subsets*l.subsetCost+cost.Terms*termCost <= labelBudget && cost.Bytes <= float64(options.MaxMemory)
}

func (l *labelling) refusal(options Options) error {
	var distinct []int
	for l.affordable(append(distinct, 1), options) {
		distinct = append(distinct, 1)
	}
	n, limit := len(l.groupOf), ""
	if cost := partition.CostOf(append(distinct, 1), l.Labels); cost.Bytes > float64(options.MaxMemory) {
		limit = " in the memory allowed"
	}
	return outOfReach("%d %s have %d^%d labellings; with %d %s the exact sum reaches %d distinct %s%s",
		n, l.items, l.Labels, n, l.Labels, l.labels, len(distinct), l.items, limit)
}

func (l *labelling) posterior(ctx context.Context, options Options) (*Posterior, error) {
	var sum partition.Result
	var err error
	method := "sum over labellings"
	switch {
	case l.Labels == 1 || len(l.groupOf) == 0:
		method = "closed form"
		sum.LogZ, err = l.whole(ctx)
	case !l.affordable(l.Sizes, options):
		return nil, l.refusal(options)
	default:
		if l.Labels > 2 {
			method = "dynamic programme over subsets"
		}
		sum, err = partition.Sum(ctx, l.Model)
	}
	if err != nil {
		return nil, err
	}
	logZ := dist.Rounded(l.constant+sum.LogZ, l.magnitude+math.Abs(l.constant)+math.Abs(sum.LogZ))
	if !special.Finite(logZ.Value) {
		return nil, outOfReach("the evidence overflows: the data and the prior are on scales too far apart")
	}
	logZ.Method = method
	posterior := &Posterior{LogZ: logZ}
	if n := len(l.groupOf); n <= mostSameCluster {
		posterior.SameCluster = sameCluster(n, func(i, j int) float64 {
			if sum.Same == nil {
				return 1
			}
			return sum.Same[l.groupOf[i]][l.groupOf[j]]
		})
	}
	return posterior, nil
}

// sameCluster tabulates a probability that is given for i > j.
func sameCluster(n int, probability func(i, j int) float64) [][]float64 {
	same := make([][]float64, n)
	for i := range same {
		same[i] = make([]float64, n)
		for j := range i {
			same[i][j] = probability(i, j)
			same[j][i] = same[i][j]
		}
		same[i][i] = 1
	}
	return same
}

// labelledQ is a q split into the factors of the parameters and those of the labels.
type labelledQ struct {
	parameters []dist.Distribution
	// given has a row of probabilities for each observation, or is nil if the best are meant.
	given [][]float64
}

// splitLabels checks the number of factors, and the labels' own. layout describes the others.
func splitLabels(q dist.Distribution, parameters, observations, labels int, layout string) (labelledQ, error) {
	factors := dist.Blocks(dist.Normalize(q))
	if len(factors) != parameters && len(factors) != parameters+observations {
		got := fmt.Sprintf("has %d factors", len(factors))
		if _, ok := q.(dist.Product); !ok {
			got = "is a " + q.Type()
		}
		return labelledQ{}, fmt.Errorf("q %s; want a product of %d factors (%s), or of %d with one categorical an observation after those",
			got, parameters, layout, parameters+observations)
	}
	split := labelledQ{parameters: factors[:parameters]}
	for i := parameters; i < len(factors); i++ {
		label, ok := factors[i].(dist.Categorical)
		if !ok {
			return labelledQ{}, wrongFactor(i, factors[i], "categorical", fmt.Sprintf("the label of observation %d", i-parameters))
		}
		if len(label.P) != labels {
			return labelledQ{}, check.Length(check.Index("factors", i)+".p", len(label.P), labels, "one a label")
		}
		split.given = append(split.given, label.P)
	}
	return split, nil
}

func wrongFactor(i int, got dist.Distribution, want, role string) error {
	return check.Errorf(check.Index("factors", i), "is a %s, want a %s for %s", got.Type(), want, role)
}

// dirichlet returns factor i, which must have that many values, one for each of what is named.
func (q labelledQ) dirichlet(i, size int, role, each string) (dist.Dirichlet, error) {
	switch factor := q.parameters[i].(type) {
	case dist.Dirichlet:
		if len(factor.Alpha) != size {
			return factor, check.Length(check.Index("factors", i)+".alpha", len(factor.Alpha), size, "one a "+each)
		}
		return factor, nil
	case dist.Beta:
		if size == 2 {
			return dist.Dirichlet{Alpha: []float64{factor.A, factor.B}}, nil
		}
	}
	return dist.Dirichlet{}, wrongFactor(i, q.parameters[i], "dirichlet", role)
}

// labelTerm is E[log p(x, z | parameters) − log q(z)] for one observation with probabilities p.
func labelTerm(p []float64, logJoint func(k int) float64) (term float64) {
	for k, weight := range p {
		if weight > 0 {
			term += weight * (logJoint(k) - special.Log(weight))
		}
	}
	return term
}

// summary gives the probabilities of sharing a label under independent factors. best writes
// the expected log joint of every observation under every label, one observation a row.
func (q labelledQ) summary(n, labels int, best func(logJoints vec.Matrix)) Summary {
	if n > mostSummarized {
		return Summary{}
	}
	rows := q.given
	if rows == nil {
		table := vec.NewMatrix(n, labels)
		best(table)
		for i := range n {
			vec.Softmax(table.Row(i), table.Row(i))
			rows = append(rows, table.Row(i))
		}
	}
	return Summary{SameCluster: sameCluster(n, func(i, j int) float64 { return min(1, vec.Dot(rows[i], rows[j])) })}
}

// labelledELBO adds up its parts.
func labelledELBO(parts []float64, magnitude float64) (dist.Estimate, error) {
	if slices.Contains(parts, math.Inf(-1)) {
		return dist.Estimate{Value: math.Inf(-1), Kind: dist.Rounding, Method: "closed form"}, nil
	}
	sum := special.Tally{Magnitude: magnitude}
	for _, part := range parts {
		sum.Add(part)
	}
	elbo := dist.Rounded(sum.Value(), sum.Magnitude)
	if math.IsNaN(elbo.Value) {
		return elbo, errors.New("the ELBO overflows: q and the problem are on scales too far apart")
	}
	elbo.Method = "closed form"
	return elbo, nil
}

// fromSymmetric is KL(Dirichlet(alpha)‖Dirichlet(prior, …)), as the divergence of independent
// gamma variables less that of their sums, at the rate where the sums have one mean.
func fromSymmetric(alpha []float64, prior float64) float64 {
	total, priorTotal := vec.Sum(alpha), prior*float64(len(alpha))
	var kl special.Sum
	mean, last, term := total/float64(len(alpha)), math.NaN(), 0.0
	for _, a := range alpha {
		if a != last { // the words that a topic never saw come in runs
			last, term = a, prior*special.Expm1MinusX(special.LogRatio(a, mean))+gammaRemainder(a, prior)
		}
		kl.Add(term)
	}
	kl.Add(-gammaRemainder(total, priorTotal))
	return kl.Value()
}

// gammaRemainder is the KL divergence from shape a to shape b between gamma distributions of
// one mean. If the second has the rate r times the first's instead, add Deviance(b, a·r).
// No term grows with the shapes.
func gammaRemainder(a, b float64) float64 {
	if a == b {
		return 0
	}
	return special.StirlingError(b) - special.StirlingError(a) + special.LogRatio(a, b)/2 + (a-b)*special.DigammaMinusLog(a)
}

// logRising tabulates log Γ(a + c) − log Γ(a) for c from 0 to n.
func logRising(a float64, n int) []float64 {
	table := make([]float64, n+1)
	for c := 1; c <= n; c++ {
		table[c] = special.LogGammaRatio(a, float64(c))
	}
	return table
}
