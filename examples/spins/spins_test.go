package spins

import (
	"testing"

	"github.com/vibench/vibench/bench"
	"github.com/vibench/vibench/bench/benchtest"
	"github.com/vibench/vibench/model/generate"
	"github.com/vibench/vibench/property"
)

func suite() bench.Suite {
	grid := generate.SpinGlass(generate.Grid(8, 8), 0.5, 0.25, 1)
	return bench.Suite{Cases: bench.Problems(grid), Entrants: bench.Enter(Algorithm())}
}

func TestLaws(t *testing.T) {
	if err := property.TestAlgorithm(Algorithm()); err != nil {
		t.Fatal(err)
	}
}

// VIBENCH_UPDATE=1 go test writes the baseline.
func TestGate(t *testing.T) { benchtest.Gate(t, suite(), "testdata/baseline.json") }

func BenchmarkFit(b *testing.B) { benchtest.Benchmark(b, suite()) }
