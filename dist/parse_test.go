package dist_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/testkit"
)

func TestParseTakesTheResultOfAFit(t *testing.T) {
	got, err := dist.Parse([]byte(`{"kl": null, "elbo": -Infinity, "q": {"sd": 2, "mean": 1, "type": "normal"}}`))
	if err != nil || !reflect.DeepEqual(got, dist.Normal{Mean: 1, SD: 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestParseNamesThePlaceAndTheCause(t *testing.T) {
	nested := func(open, closing string, depth int) string {
		return strings.Repeat(open, depth) + `{"type":"poisson","rate":1}` + strings.Repeat(closing, depth)
	}
	for text, want := range map[string]string{
		`{"type":"product","factors":[{"type":"normal","mean":0,"sd":-1}]}`: "factors[0].sd: must be positive",
		`{"q":{"type":"normal","mean":0,"std":1}}`:                          `q.std: unknown key "std"; did you mean "sd"?`,
		nested(`{"type":"mixture","weights":[1],"components":[`, `]}`, 150): "nested too deeply",
		nested(`{"type":"mixture","weights":[1],"components":[`, `]}`, 1e4): "nested too deeply",
		nested(`{"weights":[1],"components":[`, `],"type":"mixture"}`, 1e4): "nested too deeply",
	} {
		if _, err := dist.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.80s: got %.300v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range testkit.Cases(f, "kl-*") {
		f.Add([]byte(c.Inputs[0]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := dist.Parse(data); err == nil && d.Validate() != nil {
			t.Errorf("accepted an invalid distribution: %v", d.Validate())
		}
	})
}
