package record

import (
	"strings"
	"unicode"

	"github.com/vibench/vibench/dist"
)

// Unit is a figure that a benchmark line carries beside ns/op.
type Unit struct {
	Name string
	// Better is "lower" or "higher".
	Better string
	// Of is not finite for a run that has no such figure.
	Of func(*Run) dist.Number
}

// Units lists those figures.
var Units = []Unit{
	{"kl-nats", "lower", func(r *Run) dist.Number { return r.KL }},
	{"elbo-nats", "higher", func(r *Run) dist.Number {
		if r.KL.Known() {
			return dist.Unknown() // it would only repeat KL, in a form whose percentages mislead
		}
		return r.ELBO
	}},
	{"iterations", "lower", func(r *Run) dist.Number { return dist.Number(r.Iterations) }},
	{"passes", "lower", func(r *Run) dist.Number { return dist.Number(r.Work) }},
}

// BenchmarkKey is one key=value part of a benchmark's name, in which nothing of the value can
// be taken for the syntax of the Go benchmark format.
func BenchmarkKey(key, value string) string {
	return key + "=" + strings.Map(func(r rune) rune {
		if r == '/' || unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			return '_'
		}
		return r
	}, value)
}
