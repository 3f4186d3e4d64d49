package tables

import (
	"math"
	"slices"
)

// domains holds the states that are still open to each variable, and keeps them arc
// consistent: each has, in every hard factor, a positive entry whose other states are open.
type domains struct {
	g      *Graph
	open   []bool // over all states
	count  []int  // of open states, a variable
	trail  []closure
	queue  []int32 // factors to revise
	queued []bool

	supported []bool // scratch, over all states
	culprit   int32  // the factor that last left a variable no state
	visited   int    // table entries, in all
}

// closure is a state that was closed.
type closure struct{ variable, state int32 }

func newDomains(g *Graph) *domains {
	d := &domains{
		g: g, open: make([]bool, len(g.Unary)), count: make([]int, g.Variables()),
		queued: make([]bool, len(g.Factors)), supported: make([]bool, len(g.Unary)),
	}
	for v := range d.count {
		for s, log := range g.Of(g.Unary, v) {
			if Possible(log) {
				d.open[g.offset[v]+s] = true
				d.count[v]++
			}
		}
	}
	return d
}

// prune rules out the states that arc consistency closes, and reports whether each variable
// has one left.
func (g *Graph) prune() bool {
	d := newDomains(g)
	for f := range g.Factors {
		d.enqueue(int32(f))
	}
	if !d.propagate() {
		return false
	}
	for _, c := range d.trail {
		g.Of(g.Unary, int(c.variable))[c.state] = math.Inf(-1)
	}
	return true
}

func (d *domains) of(flags []bool, v int) []bool { return flags[d.g.offset[v]:d.g.offset[v+1]] }

func (d *domains) enqueue(factor int32) {
	if d.g.Factors[factor].Hard && !d.queued[factor] {
		d.queue, d.queued[factor] = append(d.queue, factor), true
	}
}

// close removes an open state, and queues the factors that this concerns.
func (d *domains) close(v, s int) {
	d.of(d.open, v)[s] = false
	d.count[v]--
	d.trail = append(d.trail, closure{int32(v), int32(s)})
	for _, link := range d.g.Links(v) {
		d.enqueue(link.Factor)
	}
}

// assign closes all states of v but one.
func (d *domains) assign(v, state int) {
	for s, open := range d.of(d.open, v) {
		if open && s != state {
			d.close(v, s)
		}
	}
}

// undo reopens states until the trail has the given length.
func (d *domains) undo(length int) {
	for _, c := range d.trail[length:] {
		d.of(d.open, int(c.variable))[c.state] = true
		d.count[c.variable]++
	}
	d.trail = d.trail[:length]
}

// propagate empties the queue, and reports whether each variable still has a state.
func (d *domains) propagate() bool {
	consistent := true
	for len(d.queue) > 0 {
		factor := d.queue[len(d.queue)-1]
		d.queue = d.queue[:len(d.queue)-1]
		if consistent && !d.revise(&d.g.Factors[factor]) {
			consistent, d.culprit = false, factor
		}
		d.queued[factor] = false
	}
	return consistent
}

// revise closes the states that have no support in a factor.
func (d *domains) revise(f *Factor) bool {
	for _, v := range f.Scope {
		clear(d.of(d.supported, int(v)))
	}
	if !d.mark(f.Log, f.Scope) {
		return false
	}
	for _, v := range f.Scope {
		for s, open := range d.of(d.open, int(v)) {
			if open && !d.of(d.supported, int(v))[s] {
				d.close(int(v), s)
			}
		}
	}
	return true
}

// mark flags the states of every positive entry that is open, and reports whether there is one.
func (d *domains) mark(table []float64, scope []int32) (found bool) {
	open, supported := d.of(d.open, int(scope[0])), d.of(d.supported, int(scope[0]))
	stride := len(table) / len(open)
	d.visited += len(open)
	for s := range open {
		if open[s] && (len(scope) == 1 && Possible(table[s]) || len(scope) > 1 && d.mark(table[s*stride:][:stride], scope[1:])) {
			supported[s], found = true, true
		}
	}
	return found
}

// constrained reports whether a variable is in a hard factor.
func (g *Graph) constrained(v int) bool {
	return slices.ContainsFunc(g.Links(v), func(link Link) bool { return g.Factors[link.Factor].Hard })
}
