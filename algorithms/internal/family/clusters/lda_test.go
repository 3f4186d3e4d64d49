package clusters

import (
	"testing"

	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/testkit"
	"github.com/vibench/vibench/model"
)

func TestUnderflowingWordsKeepTheirTokens(t *testing.T) {
	p := &model.LDA{Documents: [][]int{{0, 0, 1}}, Vocabulary: 2, Topics: 2, Prior: model.LDAPrior{Alpha: 1e-6, Eta: 1e-6}}
	l := NewLDA(p, rng.New(1, rng.Fit)).(*lda)
	// The document rules out topic 1, and topic 0 rules out word 0 even more firmly.
	copy(l.topics.Data, []float64{1e-6, 1, 1, 1})
	copy(l.shares.Data, []float64{1, 1e-5})
	if elbo, _ := l.assign(1, false); !special.Finite(elbo) {
		t.Errorf("the ELBO is %v", elbo)
	}
	for i, want := range []float64{0, 2, 1, 0} {
		testkit.Close(t, "λ", l.topicTargets.Data[i], 1e-6+want, 1e-15)
	}
	testkit.Close(t, "γ", l.shareTargets.Data[1], 1e-6+2, 1e-15)
}
