package tables

import (
	"math"
	"slices"

	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// Messages is the state of sum-product belief propagation. A factor f tells its variable v
//
//	m_fv(s) = Σ_{z: z_v = s} f(z) Π_{u ≠ v} b_u(z_u)/m_fu(z_u),  where b_u = prior_u · Π_f m_fu
//
// Messages are kept as logarithms. Since the graph is arc consistent, each is positive on
// every state that is not ruled out, and the division is safe.
type Messages struct {
	// Prior starts as the graph's unary tables, and may be changed between sweeps.
	Prior []float64
	// Forest reports that the graph has no loop, so that one undamped sweep is exact.
	Forest bool

	g       *Graph
	order   []int32   // the factors, breadth first
	tables  []float64 // the factors' entries, not as logarithms
	logs    []float64 // the messages of each factor in turn
	places  []place
	beliefs []float64
	floor   float64

	contractor
	cavities            [MaxArity][]float64
	cavity, odds, fresh []float64 // scratch
}

// place is where a factor's table and messages start.
type place struct{ table, messages int }

// NewMessages starts with uniform messages.
func NewMessages(g *Graph) *Messages {
	m := &Messages{Prior: slices.Clone(g.Unary), g: g, places: make([]place, len(g.Factors)+1), contractor: newContractor(g)}
	most := 0
	for i, f := range g.Factors {
		states := 0
		for _, v := range f.Scope {
			states += g.States(int(v))
		}
		m.places[i+1] = place{m.places[i].table + len(f.Log), m.places[i].messages + states}
		most = max(most, states)
	}
	end := m.places[len(g.Factors)]
	m.tables, m.logs, m.beliefs = make([]float64, 0, end.table), make([]float64, end.messages), make([]float64, len(g.Unary))
	m.cavity, m.odds, m.fresh = make([]float64, most), make([]float64, most), make([]float64, most)
	// On a forest no message is below this floor. Round a loop of zeros one could fall without end.
	m.floor = math.Log(math.SmallestNonzeroFloat64)
	for _, f := range g.Factors {
		m.tables = append(m.tables, f.Log...)
		m.floor += lowest(f.Log)
	}
	for v := range g.Variables() {
		m.floor += lowest(g.Of(g.Unary, v)) - float64(g.States(v))
	}
	vec.Exp(m.tables, m.tables)
	m.explore()
	return m
}

// explore orders the factors breadth first, and looks for a loop.
func (m *Messages) explore() {
	g := m.g
	reached, listed := make([]bool, g.Variables()), make([]bool, len(g.Factors))
	m.order, m.Forest = make([]int32, 0, len(g.Factors)), true
	var queue []int32
	for root := range reached {
		if reached[root] {
			continue
		}
		queue, reached[root] = append(queue[:0], int32(root)), true
		for head := 0; head < len(queue); head++ {
			for _, link := range g.Links(int(queue[head])) {
				if listed[link.Factor] {
					continue
				}
				m.order, listed[link.Factor] = append(m.order, link.Factor), true
				for _, u := range g.Factors[link.Factor].Scope {
					if !reached[u] {
						queue, reached[u] = append(queue, u), true
					} else if u != queue[head] {
						m.Forest = false
					}
				}
			}
		}
	}
}

// Sweep updates all factors inwards and then outwards. A log message keeps the share damping
// of its old value. It returns the largest change of a message that was asked for, with
// messages scaled to a maximum of 1.
func (m *Messages) Sweep(damping float64) (change float64) {
	m.Beliefs()
	for _, f := range slices.Backward(m.order) {
		change = max(change, m.update(int(f), damping))
	}
	for _, f := range m.order {
		change = max(change, m.update(int(f), damping))
	}
	return change
}

// Beliefs returns the unnormalised log beliefs over all states, valid until the next sweep.
func (m *Messages) Beliefs() []float64 {
	copy(m.beliefs, m.Prior)
	logs := m.logs
	for _, f := range m.g.Factors {
		for _, v := range f.Scope {
			belief := m.g.Of(m.beliefs, int(v))
			for s := range belief {
				belief[s] += logs[s]
			}
			logs = logs[len(belief):]
		}
	}
	return m.beliefs
}

// safeSum is the least sum of products that underflow in its terms cannot have spoiled.
const safeSum = 1e-280

func (m *Messages) update(factor int, damping float64) (change float64) {
	f, from, to := &m.g.Factors[factor], m.places[factor], m.places[factor+1]
	logs := m.logs[from.messages:to.messages]
	cavity, odds, fresh := m.cavity[:len(logs)], m.odds[:len(logs)], m.fresh[:len(logs)]
	at := 0
	for k, v := range f.Scope {
		belief := m.g.Of(m.beliefs, int(v))
		m.cavities[k], m.weights[k] = cavity[at:at+len(belief)], odds[at:at+len(belief)]
		for s, b := range belief {
			cavity[at+s] = b - logs[at+s]
		}
		subtractMax(m.cavities[k])
		at += len(belief)
	}
	vec.Exp(odds, cavity)
	clear(fresh)
	at = 0
	for k := range f.Scope {
		m.contract(fresh[at:at+len(m.weights[k])], m.tables[from.table:to.table], len(f.Scope), k)
		at += len(m.weights[k])
	}
	safe := true
	for i, sum := range fresh {
		safe = safe && (sum >= safeSum || !Possible(cavity[i]))
	}
	if safe {
		vec.Log(fresh, fresh)
	} else {
		m.sumLogs(fresh, f)
	}
	for k, v := range f.Scope {
		n := len(m.weights[k])
		change = max(change, m.send(logs[:n], fresh[:n], m.g.Of(m.beliefs, int(v)), damping))
		logs, fresh = logs[n:], fresh[n:]
	}
	return change
}

// sumLogs computes a factor's messages without leaving the logarithms.
func (m *Messages) sumLogs(dst []float64, f *Factor) {
	vec.Fill(dst, math.Inf(-1))
	var states [MaxArity]int
	for _, log := range f.Log {
		for k := range f.Scope {
			log += m.cavities[k][states[k]]
		}
		if Possible(log) {
			at := 0
			for k := range f.Scope {
				dst[at+states[k]] = special.LogAddExp(dst[at+states[k]], log-m.cavities[k][states[k]])
				at += len(m.cavities[k])
			}
		}
		m.g.Advance(states[:], f.Scope)
	}
}

// send moves a message towards its fresh value, and the belief with it.
func (m *Messages) send(message, fresh, belief []float64, damping float64) (change float64) {
	for s, b := range belief {
		if !Possible(b) {
			fresh[s] = b
		}
	}
	subtractMax(fresh)
	for s, b := range belief {
		if Possible(b) {
			step := max(fresh[s], m.floor) - message[s]
			// A move from a to b counts for |eᵃ − eᵇ|, which this bounds to within a factor 4/e.
			depth := 1 - max(fresh[s], message[s])
			change = max(change, math.Abs(step)/(depth*depth))
			message[s] += (1 - damping) * step
			belief[s] += (1 - damping) * step
		}
	}
	return change
}
