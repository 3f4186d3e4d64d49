package model

// Limits on what a problem may declare, so that a short file cannot ask for unbounded memory.
const (
	// MaxVariables bounds the variables of a graph, which its file must list.
	MaxVariables = 10_000_000
	// MaxDimension bounds a dimension that is only declared, as a funnel's is.
	MaxDimension = 1_000_000
	// MaxStates bounds the states of all discrete variables together, and the size of LDA's q.
	MaxStates = 100_000_000
	// MaxLabels bounds a mixture's components and LDA's topics.
	MaxLabels = 10_000
)
