package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/vibench/vibench/bench"
	"github.com/vibench/vibench/model"
)

// Is mean field good enough for my own model? A log density is all that it takes to know.
// reports.Race(results, true).WriteText(os.Stdout) would print the whole report.
func Example_ownModel() {
	mine := &model.Custom{Dimension: 2, LogDensity: func(u []float64) float64 {
		ridge := u[1] - u[0]*u[0]/2
		return -u[0]*u[0]/2 - 2*ridge*ridge
	}}
	field, err := bench.Lookup("auto", "freeform")
	if err != nil {
		log.Fatal(err)
	}
	results, err := bench.Run(context.Background(), bench.Suite{Cases: bench.Problems(mine), Entrants: field}, bench.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("log Z = %.4f\n", results.Problems[0].Truth.LogZ)
	for _, run := range results.Runs {
		fmt.Printf("%s: KL %.3f\n", run.Algorithm, run.KL)
	}
	// Output:
	// log Z = 1.1447
	// auto: KL 0.318
	// freeform: KL 0.275
}
