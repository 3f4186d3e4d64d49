package record

// Picture is the posterior, in the detail that a plot needs. Nothing is scored from it, and
// loading does not check it: whoever draws it leaves out the parts that do not fit together.
type Picture struct {
	// Marginals holds a few of the continuous variables.
	Marginals []Marginal `json:"marginals,omitempty"`
	// Joint is set for a problem of two continuous variables.
	Joint *Grid `json:"joint,omitempty"`
	// Probabilities are those of evenly spaced events, out of Events in all, of the given Kind.
	Probabilities []float64 `json:"probabilities,omitempty"`
	Events        int       `json:"events,omitempty"`
	Kind          EventKind `json:"kind,omitempty"`
}

// EventKind says what a Picture's probabilities are of.
type EventKind string

// The kinds of event.
const (
	State       EventKind = "marginal"     // a discrete variable takes a state
	Inclusion   EventKind = "inclusion"    // a coefficient is not zero
	SameCluster EventKind = "same-cluster" // two observations share a label
)

// Marginal is the exact density of one variable, or of its logarithm if it is positive.
type Marginal struct {
	// Index is the variable's place in the problem.
	Index int    `json:"index"`
	Name  string `json:"name"`
	Curve
}

// Curve is a density in standard units: at Center + Scale·X[i] it is Y[i]/Scale. Without X it
// is normal, and Scale is its standard deviation. The zero value is no curve.
type Curve struct {
	Center float64   `json:"center,omitempty"`
	Scale  float64   `json:"scale,omitempty"`
	X      []float64 `json:"x,omitempty"`
	Y      []float64 `json:"y,omitempty"`
}

// Grid is a joint density, in the standard units of the Picture's two Marginals.
type Grid struct {
	X []float64 `json:"x"`
	Y []float64 `json:"y"`
	// Shear tilts the grid along a narrow ridge: node (i, j) is at (X[i], Y[j] + Shear·X[i]).
	Shear float64 `json:"shear,omitempty"`
	// Drop[i·len(Y)+j] is how far the log density at node (i, j) lies below the highest.
	Drop []float64 `json:"drop"`
}

// Sketch is a q, in the terms of its problem's Picture.
type Sketch struct {
	// Marginals and Probabilities match the Picture's, one for one.
	Marginals     []Curve   `json:"marginals,omitempty"`
	Probabilities []float64 `json:"probabilities,omitempty"`
	// Smoothed says that q is draws, and its Marginals are kernel estimates.
	Smoothed bool `json:"smoothed,omitempty"`
	// Correlation is set for a q of two variables that it and the Marginals determine: a
	// product, for which it is zero, or a normal.
	Correlation *float64 `json:"correlation,omitempty"`
}
