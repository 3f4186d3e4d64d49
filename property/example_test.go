package property_test

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/examples/spins"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/property"
)

// In a test of your own, pass the error to t.Fatal.
func ExampleTestAlgorithm() {
	algorithm := spins.Algorithm()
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
