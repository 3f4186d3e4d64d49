package bench_test

import (
	"testing"

	"github.com/vibench/vibench/bench/benchtest"
	"github.com/vibench/vibench/bench/builtin"
	"github.com/vibench/vibench/model/read"
)

func benchmarkSuite(b *testing.B, name string) {
	suite, err := builtin.Load(read.Options{}, name)
	if err != nil {
		b.Fatal(err)
	}
	benchtest.Benchmark(b, suite)
}

func BenchmarkFit(b *testing.B) { benchmarkSuite(b, "quick") }

func BenchmarkTraps(b *testing.B) { benchmarkSuite(b, "traps") }
