package dist

import (
	"math"

	"github.com/vibench/vibench/internal/check"
)

// Draws is a sample, one draw a row. LogQ, if given, is the log density of each draw.
type Draws struct {
	X    [][]float64 `json:"x"`
	LogQ []float64   `json:"log_q,omitempty"`
}

// Type implements Distribution.
func (Draws) Type() string { return "draws" }

// Dimension implements Distribution.
func (d Draws) Dimension() int {
	if len(d.X) == 0 {
		return 0
	}
	return len(d.X[0])
}

// Validate implements Distribution.
func (d Draws) Validate() error {
	if err := check.Matrix("x", d.X); err != nil || len(d.LogQ) == 0 {
		return err
	}
	return check.First(check.Length("log_q", len(d.LogQ), len(d.X), "one a draw"),
		check.Each("log_q", d.LogQ, check.Finite))
}

// Entropy implements Distribution. A sample has none in closed form, so it is NaN.
func (Draws) Entropy() float64 { return math.NaN() }
