package kl_test

import (
	"errors"
	"testing"

	"github.com/vibench/vibench/algorithms"
	"github.com/vibench/vibench/algorithms/kl"
	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/testkit"
)

func TestReferenceCases(t *testing.T) {
	for _, c := range testkit.Cases(t, "kl-*") {
		t.Run(c.Name, func(t *testing.T) {
			p, errP := dist.Parse(c.Inputs[0])
			q, errQ := dist.Parse(c.Inputs[1])
			var e dist.Estimate
			err := errors.Join(errP, errQ)
			if err == nil {
				e, err = kl.Divergence(t.Context(), p, q, algorithms.KLSettings{})
			}
			if (err != nil) != c.Refuse {
				t.Fatalf("error %v, want a refusal: %v", err, c.Refuse)
			}
			if !c.Refuse {
				c.Check(t, map[string]any{"kl": dist.Number(e.Value)})
			}
		})
	}
}
