package reports

import (
	"io"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/vibench/vibench/bench/record"
	"github.com/vibench/vibench/dist"
)

// WriteBenchfmt writes one line of the Go benchmark format for each finished run, so that
// benchstat takes the seeds as its samples.
func WriteBenchfmt(w io.Writer, results *record.Results) error {
	out := benchfmt.NewWriter(w)
	for _, unit := range record.Units {
		metadata := &benchfmt.UnitMetadata{UnitMetadataKey: benchfmt.UnitMetadataKey{Unit: unit.Name, Key: "better"}, OrigUnit: unit.Name, Value: unit.Better}
		if err := out.Write(metadata); err != nil {
			return err
		}
	}
	var lines []*benchfmt.Result
	add := func(seconds float64, parts ...string) *benchfmt.Result {
		line := &benchfmt.Result{Name: benchfmt.Name(strings.Join(parts, "/")), Iters: 1, Values: []benchfmt.Value{{Value: seconds * 1e9, Unit: "ns/op"}}}
		for _, config := range [][2]string{{"goos", results.Machine.OS}, {"goarch", results.Machine.Arch}} {
			line.Config = append(line.Config, benchfmt.Config{Key: config[0], Value: []byte(Printable(config[1])), File: true})
		}
		lines = append(lines, line)
		return line
	}
	measure := func(line *benchfmt.Result, value dist.Number, unit string) {
		if value.Finite() {
			line.Values = append(line.Values, benchfmt.Value{Value: float64(value), Unit: unit})
		}
	}
	for _, rows := range results.Rows() {
		for _, s := range summarize(rows) {
			for _, run := range s.finished {
				if s.Oracle {
					break
				}
				line := add(run.Seconds, "Fit", record.BenchmarkKey("problem", run.Problem), record.BenchmarkKey("algo", run.Algorithm))
				for _, unit := range record.Units {
					measure(line, unit.Of(run), unit.Name)
				}
			}
		}
	}
	for _, run := range results.KL {
		line := add(run.Seconds, "KL", record.BenchmarkKey("pair", run.Pair), record.BenchmarkKey("method", run.Method), "samples="+strconv.Itoa(run.Samples))
		measure(line, run.RMSError, "error-nats")
	}
	for _, line := range lines {
		if err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}
