// Package discrete holds the mean-field updates of the families that are a product of tables.
package discrete

import (
	"github.com/vibench/vibench/algorithms/internal/spins"
	"github.com/vibench/vibench/algorithms/internal/tables"
	"github.com/vibench/vibench/algorithms/meanfield"
)

// Tables is the coordinates of a factor graph, with what a search over its optima needs.
type Tables interface {
	// Product gives q itself.
	Product() *tables.Product
}

// Spins is the coordinates of an Ising model, with what a search over its optima needs.
type Spins interface {
	// Spins gives the graph in whose numbering the parameters are.
	Spins() *spins.Graph
}

// Schedules and searches ask for these at run time, where a method that was renamed would go unnoticed.
var (
	_ meanfield.Nudger = (*factorGraph)(nil)
	_ Tables           = (*factorGraph)(nil)
	_ meanfield.Nudger = (*ising)(nil)
	_ Spins            = (*ising)(nil)
)
