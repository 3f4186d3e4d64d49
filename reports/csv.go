package reports

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/bench/record"
	"github.com/vibench/vibench/dist"
)

var csvHeader = []string{
	"problem", "algorithm", "seed", "status", "q_family", "elbo", "kl", "error", "error_kind", "family_gap", "family_gap_proven",
	"optimizer_gap", "marginal_error", "mean_error", "sd_ratio", "coverage_90", "pareto_k", "iterations", "work", "seconds",
	"startup_seconds", "seconds_to_target", "work_to_target", "false_convergence", "oracle", "message",
}

// klHeader holds the further columns of a race with KL methods, whose pair stands as the problem.
var klHeader = []string{"dimension", "samples", "true_kl", "bias", "spread", "rms_error", "coverage"}

// WriteCSV writes one row a run. An unknown figure is an empty cell.
func WriteCSV(w io.Writer, results *record.Results) error {
	header := csvHeader
	if len(results.KL) > 0 {
		header = append(slices.Clip(header), klHeader...)
	}
	lines := [][]string{header}
	add := func(cells map[string]any) {
		line := make([]string, len(header))
		for c, name := range header {
			line[c] = csvCell(cells[name])
		}
		lines = append(lines, line)
	}
	for _, rows := range results.Rows() {
		for _, row := range rows {
			for _, r := range row.Runs {
				add(map[string]any{
					"problem": r.Problem, "algorithm": r.Algorithm, "seed": r.Seed, "status": string(r.Status), "q_family": string(r.Family),
					"elbo": r.ELBO, "kl": r.KL, "error": r.Error, "error_kind": string(r.ErrorKind), "family_gap": r.FamilyGap,
					"family_gap_proven": r.GapProven, "optimizer_gap": r.OptimizerGap, "marginal_error": r.MarginalError,
					"mean_error": r.MeanError, "sd_ratio": r.SDRatio, "coverage_90": r.Coverage, "pareto_k": r.ParetoK,
					"iterations": r.Iterations, "work": r.Work, "seconds": r.Seconds, "startup_seconds": r.Startup,
					"seconds_to_target": r.SecondsToTarget, "work_to_target": r.WorkToTarget, "false_convergence": r.FalseConvergence,
					"oracle": row.Oracle, "message": r.Message,
				})
			}
		}
	}
	for _, r := range results.KL {
		add(map[string]any{
			"problem": r.Pair, "algorithm": r.Method, "status": string(r.Status), "seconds": r.Seconds, "message": r.Message, "dimension": r.Dimension,
			"samples": r.Samples, "true_kl": r.Truth, "bias": r.Bias, "spread": r.Spread, "rms_error": r.RMSError, "coverage": r.Coverage,
		})
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func csvCell(value any) string {
	switch v := value.(type) {
	case string:
		// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
		if v = Printable(v); strings.IndexAny(strings.TrimSpace(v), "=+-@") == 0 {
			return "'" + v
		}
		return v
	case dist.Number:
		if v.Known() {
			return strings.TrimPrefix(csvCell(float64(v)), "+")
		}
	case float64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	case int:
		return strconv.Itoa(v)
	case uint64:
		return strconv.FormatUint(v, 10)
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}
