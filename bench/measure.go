package bench

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"

	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/model"
)

// size is how big a problem is. Whatever the harness scales down for big problems follows from
// it and never from a clock, so that records are the same on every machine.
type size struct {
	words string
	// pass is about the number of operations in one pass over the model.
	pass int
	// labels is the number of exchangeable components.
	labels int
}

func (s size) large() bool { return s.pass > 200_000 }

func measure(p model.Problem) size {
	design := func(d *model.Design, kind string) size {
		return size{words: kind + count(len(d.X), "row") + ", " + count(d.Coefficients(), "coefficient"), pass: len(d.X) * d.Coefficients()}
	}
	switch p := p.(type) {
	case *model.Ising:
		return size{words: count(len(p.Field), "spin") + ", " + count(len(p.Edges), "edge"), pass: len(p.Field) + 2*len(p.Edges)}
	case *model.FactorGraph:
		s := size{words: count(len(p.Cardinalities), "variable") + ", " + count(len(p.Factors), "factor"), pass: len(p.Cardinalities)}
		for _, factor := range p.Factors {
			s.pass += len(factor.Table) * len(factor.Scope)
		}
		if len(p.Evidence) > 0 {
			s.words += fmt.Sprintf(", %d observed", len(p.Evidence))
		}
		return s
	case *model.Gaussian:
		return size{words: count(len(p.Mean), "variable"), pass: len(p.Mean) * len(p.Mean)}
	case *model.LinearRegression:
		return design(&p.Design, "")
	case *model.SpikeSlab:
		return design(&p.Design, "")
	case *model.GLM:
		s := design(&p.Design, p.Likelihood.Type+", ")
		s.pass += 30 * len(p.X) // a quadrature an observation
		return s
	case *model.GaussianMixture:
		n, d := len(p.X), len(p.X[0])
		return size{count(n, "point") + ", " + count(d, "dimension") + ", " + count(p.Components, "component"), n * d * p.Components, p.Components}
	case *model.LDA:
		tokens := 0
		for _, words := range p.Documents {
			tokens += len(words)
		}
		return size{count(len(p.Documents), "document") + ", " + count(tokens, "token") + ", " + count(p.Topics, "topic"), (tokens + p.Vocabulary) * p.Topics, p.Topics}
	}
	n := len(p.Variables())
	return size{words: count(n, "variable"), pass: n}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// fingerprint digests a problem's numbers, without its names. It keeps 8 digits of each, so
// that a generator whose last bit depends on the processor still gives one fingerprint.
func fingerprint(p model.Problem) (string, error) {
	var content any = p
	if custom, ok := p.(*model.Custom); ok {
		values, err := sampleDensity(custom)
		if err != nil {
			return "", err
		}
		content = values
	}
	sum := sha256.Sum256(digest([]byte(p.Family()), reflect.ValueOf(content)))
	return hex.EncodeToString(sum[:8]), nil
}

// sampleDensity stands in for the numbers of a model that is only a function.
func sampleDensity(c *model.Custom) (values []float64, err error) {
	defer recoverAs(&err)
	source := rng.New(0, rng.Score)
	points := make([][]float64, 4)
	for i := range points {
		for range c.Dimension {
			points[i] = append(points[i], source.Float64())
		}
	}
	values = make([]float64, len(points))
	return values, model.Evaluate(c.Density(), points, values, nil)
}

// digest appends v to sum. It skips the zero values of a struct, so that adding an optional
// field to a family leaves the fingerprints in existing baselines as they were.
func digest(sum []byte, v reflect.Value) []byte {
	if len(sum) > 1<<16 {
		folded := sha256.Sum256(sum)
		sum = append(sum[:0], folded[:]...)
	}
	switch v.Kind() {
	case reflect.Float64:
		const dropped = 24
		return binary.AppendUvarint(sum, (math.Float64bits(v.Float()+0)+1<<(dropped-1))>>dropped)
	case reflect.Int:
		return binary.AppendVarint(sum, v.Int())
	case reflect.Bool:
		return fmt.Append(sum, v.Bool())
	case reflect.String:
		return append(sum, v.String()...)
	case reflect.Pointer:
		return digest(sum, v.Elem())
	case reflect.Slice, reflect.Array:
		sum = binary.AppendVarint(sum, int64(v.Len()))
		for i := range v.Len() {
			sum = digest(sum, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); !field.IsZero() && !onlyNames[field.Type()] && (field.Kind() != reflect.Slice || field.Len() > 0) {
				sum = append(digest(sum, field), ';')
			}
		}
	}
	return sum
}

var onlyNames = map[reflect.Type]bool{
	reflect.TypeFor[model.Meta](): true, reflect.TypeFor[[]string](): true, reflect.TypeFor[[][]string](): true,
}
