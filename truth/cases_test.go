package truth_test

import (
	"errors"
	"testing"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/testkit"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth"
)

func TestReferenceCases(t *testing.T) {
	for _, family := range []string{"gaussian", "linear_regression", "hierarchical_normal", "glm", "funnel", "banana", "gaussian_mixture", "lda", "factor_graph", "ising", "spike_slab"} {
		for _, c := range testkit.Cases(t, "[ts]*-"+family+"-*") {
			t.Run(c.Name, func(t *testing.T) {
				got, err := answer(t, c)
				switch {
				case c.Refuse && (err == nil || errors.Is(err, truth.ErrOutOfReach)):
					t.Fatalf("want a refusal, got the error %v", err)
				case !c.Refuse && err != nil:
					t.Fatal(err)
				case !c.Refuse:
					c.Check(t, got)
				}
			})
		}
	}
}

func answer(t *testing.T, c testkit.Case) (map[string]any, error) {
	problem, err := model.Parse(c.Inputs[0])
	if err != nil {
		return nil, err
	}
	judge, err := truth.NewJudge(problem, truth.Options{})
	if err != nil {
		return nil, err
	}
	posterior, err := judge.Posterior(t.Context())
	if err != nil {
		return nil, err
	}
	if c.Command == "truth" {
		var variables []any
		for _, m := range posterior.Variables {
			variables = append(variables, map[string]any{"name": m.Name, "mean": dist.Number(m.Mean), "sd": dist.Number(m.SD),
				"probabilities": m.Probabilities, "inclusion": m.Inclusion})
		}
		return map[string]any{"log_z": posterior.LogZ.Value, "variables": variables, "same_cluster": posterior.SameCluster}, nil
	}
	q, err := dist.Parse(c.Inputs[1])
	if err != nil {
		return nil, err
	}
	elbo, err := judge.ELBO(t.Context(), q)
	return map[string]any{"elbo": dist.Number(elbo.Value), "kl": dist.Number(posterior.LogZ.Value - elbo.Value)}, err
}
