package spins

import (
	"math"
	"slices"
	"testing"

	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/model/generate"
)

func TestAlignIsTheSpinBySpinUpdate(t *testing.T) {
	const rows, columns = 6, 90
	// Each further offset joins sites of opposite colours, and so adds to the degree of the strips.
	for _, offsets := range [][]int{nil, {3}, {3, 3 * columns}} {
		p, source := generate.SpinGlass(generate.Grid(rows, columns), 1, 0.5, 1), rng.New(1, rng.Data)
		for _, offset := range offsets {
			for i := range rows*columns - offset {
				if i%columns+offset%columns < columns {
					p.Edges = append(p.Edges, model.Edge{I: i, J: i + offset, Coupling: source.NormFloat64()})
				}
			}
		}
		g, theta, m, aligned := New(p), slices.Clone(p.Field), make([]float64, len(p.Field)), 0
		vec.Tanh(m, theta)
		for _, b := range g.Batches {
			fields, want := make([]float64, b.Len()), 0.0
			for i := range fields {
				phi, before := g.Field(b.Lo+i, m), theta[b.Lo+i]
				fields[i], want = phi, want+math.Log(math.Cosh(phi)/math.Cosh(before))-m[b.Lo+i]*(phi-before)
			}
			gain, ok := g.Align(b, theta, m, make([]float64, BatchSize))
			if !ok {
				continue
			}
			if aligned += b.Len(); !(math.Abs(gain-want) < 1e-11) {
				t.Errorf("offsets %v: gain %v, want %v", offsets, gain, want)
			}
			for i, phi := range fields {
				if !(math.Abs(theta[b.Lo+i]-phi)+math.Abs(m[b.Lo+i]-math.Tanh(phi)) < 1e-14) {
					t.Fatalf("offsets %v: spin %d has θ = %v, want %v", offsets, b.Lo+i, theta[b.Lo+i], phi)
				}
			}
		}
		if aligned < len(m)/2 {
			t.Errorf("offsets %v: only %d spins were aligned", offsets, aligned)
		}
	}
}
