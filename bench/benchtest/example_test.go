package benchtest_test

import (
	"fmt"
	"testing"

	"github.com/vibench/vibench/bench"
	"github.com/vibench/vibench/bench/benchtest"
	"github.com/vibench/vibench/examples/spins"
	"github.com/vibench/vibench/model/generate"
)

// The function that a benchmark of your own would hold. Package examples/spins has it in place,
// beside a test that calls Gate.
func ExampleBenchmark() {
	benchmarkFit := func(b *testing.B) {
		chain := generate.SpinGlass(generate.Chain(20), 0.5, 0.25, 1)
		benchtest.Benchmark(b, bench.Suite{Cases: bench.Problems(chain), Entrants: bench.Enter(spins.Algorithm())})
	}
	fmt.Println("ran:", testing.Benchmark(benchmarkFit).N > 0)
	// Output:
	// Unit kl-nats better=lower
	// Unit elbo-nats better=higher
	// Unit iterations better=lower
	// Unit passes better=lower
	// ran: true
}
