package tables

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
)

// ErrGaveUp says that the search neither found a possible configuration nor showed that there is none.
var ErrGaveUp = errors.New("gave up the search for a configuration of positive probability: there may be none")

// search is backtracking over arc-consistent domains. It restarts with a growing allowance of
// dead ends, each time taking first the variables that took part in the most (Boussemart,
// Hemery, Lecoutre and Sais 2004, Boosting systematic search by weighting constraints).
type search struct {
	*domains
	preference []float64
	order      []int
	blame      []float64
	limit      int // on the entries visited
}

// decision is an assignment that can be taken back.
type decision struct{ variable, state, trail, cursor int }

// round looks for a configuration of positive probability that follows a preference: log
// weights over all states. It returns the preference with each variable of a hard factor held
// to one state, so that the product with these log weights has a finite ELBO.
//
// It reads about effort table entries at most, beyond what a search without dead ends needs.
func (g *Graph) round(ctx context.Context, preference []float64, effort int) ([]float64, error) {
	const (
		firstAllowance = 16
		plainSearch    = 20 // sweeps' worth
	)
	s := &search{domains: newDomains(g), preference: preference, blame: make([]float64, g.Variables()), limit: effort + plainSearch*g.Size()}
	doubt := make([]float64, g.Variables())
	for v := range doubt {
		if g.constrained(v) {
			s.order, doubt[v] = append(s.order, v), s.doubt(v)
		}
	}
	for allowance := firstAllowance + len(s.order)/8; s.visited < s.limit; allowance += allowance / 4 {
		slices.SortFunc(s.order, func(u, v int) int {
			return cmp.Or(cmp.Compare(s.blame[v], s.blame[u]), cmp.Compare(doubt[u], doubt[v]), cmp.Compare(u, v))
		})
		found, err := s.descend(ctx, allowance)
		if err != nil {
			return nil, err
		}
		if found {
			return s.result(), nil
		}
	}
	return nil, ErrGaveUp
}

// favourite is the open state that the preference likes best.
func (s *search) favourite(v int) int {
	best, preference := -1, s.g.Of(s.preference, v)
	for state, open := range s.of(s.open, v) {
		if open && (best < 0 || preference[state] > preference[best]) {
			best = state
		}
	}
	return best
}

// doubt is the log odds of a variable's second favourite against its first.
func (s *search) doubt(v int) float64 {
	first, second, preference := s.favourite(v), math.Inf(-1), s.g.Of(s.preference, v)
	for state, open := range s.of(s.open, v) {
		if open && state != first {
			second = max(second, preference[state])
		}
	}
	return second - preference[first]
}

// descend searches until it has met its allowance of dead ends, and then takes its decisions back.
func (s *search) descend(ctx context.Context, allowance int) (found bool, err error) {
	var path []decision
	cursor, troubled := 0, -1 // the variable of the last dead end goes first, to find its cause
	for allowance > 0 && s.visited < s.limit {
		v := troubled
		if v < 0 || s.count[v] == 1 {
			for cursor < len(s.order) && s.count[s.order[cursor]] == 1 {
				cursor++
			}
			if cursor == len(s.order) {
				return true, nil
			}
			v, troubled = s.order[cursor], -1
		}
		path = append(path, decision{v, s.favourite(v), len(s.trail), cursor})
		for s.assign(v, path[len(path)-1].state); !s.propagate(); allowance-- {
			if len(path) == 0 {
				return false, ErrImpossible
			}
			for _, u := range s.g.Factors[s.culprit].Scope {
				s.blame[u]++
			}
			last := path[len(path)-1]
			path, cursor, troubled = path[:len(path)-1], last.cursor, v
			s.undo(last.trail)
			s.close(last.variable, last.state)
			if err := ctx.Err(); err != nil {
				return false, err
			}
		}
	}
	if len(path) > 0 {
		s.undo(path[0].trail)
	}
	return false, nil
}

func (s *search) result() []float64 {
	logs := slices.Clone(s.preference)
	for i, open := range s.open {
		if !open {
			logs[i] = math.Inf(-1)
		} else if !Possible(logs[i]) {
			logs[i] = -math.MaxFloat64
		}
	}
	return logs
}
