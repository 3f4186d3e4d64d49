package property_test

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/property"
)

// spins is a user's own coordinate ascent for Ising models.
type spins struct {
	*model.Ising
	mean      []float64
	tolerance float64
}

func (s *spins) Step(context.Context) (algorithms.Progress, error) {
	var moved float64
	for i, field := range s.Field {
		for _, e := range s.Edges {
			if e.I == i || e.J == i {
				field += e.Coupling * s.mean[e.I+e.J-i]
			}
		}
		moved += math.Abs(math.Tanh(field) - s.mean[i])
		s.mean[i] = math.Tanh(field)
	}
	return algorithms.Progress{Work: 1, Converged: moved < s.tolerance}, nil
}

func (s *spins) Approximation() dist.Distribution {
	var q dist.Product
	for _, m := range s.mean {
		q.Factors = append(q.Factors, dist.Categorical{P: []float64{(1 - m) / 2, (1 + m) / 2}})
	}
	return q
}

func mySpins() algorithms.Algorithm {
	return algorithms.Algorithm{
		Name:     "spins",
		Families: []string{"ising"},
		Claims:   []algorithms.Claim{algorithms.Monotone, algorithms.Stationary, algorithms.Deterministic},
		Start: func(_ context.Context, p model.Problem, s algorithms.Settings) (algorithms.Run, error) {
			m := p.(*model.Ising)
			return &spins{m, make([]float64, len(m.Field)), s.Tolerance}, nil
		},
	}
}

// In a test of your own, pass the error to t.Fatal.
func ExampleTestAlgorithm() {
	algorithm := mySpins()
	fmt.Println(property.TestAlgorithm(algorithm))

	// It starts from the uniform q, and so cannot keep this promise.
	algorithm.Claims = append(algorithm.Claims, algorithms.EscapesSaddles)
	fmt.Println(property.TestAlgorithm(algorithm))
	// Output:
	// <nil>
	// spins breaks the law escapes-saddles: In a converged q, no small change to several factors raises the ELBO.
	// 	a small change to several factors raises the ELBO from 1.38629436 to 1.42965426; want a local maximum, but q is a saddle: {"type":"product","factors":[{"type":"categorical","p":[0.5,0.5]},{"type":"categorical","p":[0.5,0.5]}]}
	// 	problem {"family":"ising","field":[0,0],"edges":[[0,1,2]]}, seed 0
}

func ExampleTestKL() {
	err := property.TestKL(algorithms.KLMethod{
		Name:  "mine",
		Types: []string{"normal"},
		Compute: func(_ context.Context, p, q dist.Distribution, _ algorithms.KLSettings) (dist.Estimate, error) {
			a, b := p.(dist.Normal), q.(dist.Normal)
			ratio, z := a.SD/b.SD, (a.Mean-b.Mean)/b.SD
			return dist.Estimate{Value: (ratio*ratio+z*z-1)/2 - math.Log(ratio)}, nil
		},
	})
	fmt.Println(err)
	// Output: <nil>
}

// The model is x ~ Gamma(3, 1) on u = log x, and forgets the Jacobian, which is u.
func ExampleTestModel() {
	err := property.TestModel(&model.Custom{
		Dimension:  1,
		LogDensity: func(u []float64) float64 { return 2*u[0] - math.Exp(u[0]) - math.Ln2 },
		Gradient:   func(u, grad []float64) { grad[0] = 2 - math.Exp(u[0]) },
		LogZ:       new(0.0),
	})
	fmt.Println(strings.Split(err.Error(), "\n\t")[1])
	// Output: the density integrates to log Z = -0.693147181, want the stated 0
}
