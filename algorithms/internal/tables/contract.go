package tables

// Expect is Σ p·x, where a state of probability 0 adds nothing even if x is −∞.
func Expect(p, x []float64) (sum float64) {
	x = x[:len(p)]
	for s, weight := range p {
		if weight != 0 {
			sum += weight * x[s]
		}
	}
	return sum
}

// accumulate adds to dst the expectation of a table's rows, one a state of p.
func accumulate(dst, p, rows []float64) {
	for s, weight := range p {
		if weight != 0 {
			for i, x := range rows[s*len(dst):][:len(dst)] {
				dst[i] += weight * x
			}
		}
	}
}

// contractor sums a table against one vector of weights an axis.
//
// It takes out one axis at a time. That costs little more than reading the table once, and
// never multiplies weights together, so no underflow can hide a −∞.
type contractor struct {
	weights [MaxArity][]float64
	partial []float64
}

func newContractor(g *Graph) contractor { return contractor{partial: make([]float64, g.largest)} }

// contract adds to dst the weighted sum of the table over every axis but keep.
func (c *contractor) contract(dst, table []float64, arity, keep int) {
	free := c.partial
	lo, hi := 0, arity-1
	for ; hi-lo > 1 && lo < keep; lo++ {
		rest := free[:len(table)/len(c.weights[lo])]
		clear(rest)
		accumulate(rest, c.weights[lo], table)
		table, free = rest, free[len(rest):]
	}
	for ; hi-lo > 1; hi-- {
		p := c.weights[hi]
		rest := free[:len(table)/len(p)]
		for i := range rest {
			rest[i] = Expect(p, table[i*len(p):])
		}
		table, free = rest, free[len(rest):]
	}
	if keep == hi {
		accumulate(dst, c.weights[lo], table)
		return
	}
	p := c.weights[hi]
	for s := range dst {
		dst[s] += Expect(p, table[s*len(p):])
	}
}
