package read

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/model"
)

// parseUAI reads a MARKOV or BAYES network as the plain product of its tables.
func parseUAI(data []byte) (model.Problem, error) {
	s, g := &scanner{data: data}, &model.FactorGraph{}
	header := s.word()
	bayes := strings.EqualFold(string(header), "BAYES")
	if !bayes && !strings.EqualFold(string(header), "MARKOV") {
		return nil, s.unexpected(header, "MARKOV or BAYES")
	}
	var err error
	if g.Cardinalities, err = s.integers("the number of variables", 1, model.MaxVariables, "a number of states", 1, model.MaxStates); err != nil {
		return nil, err
	}
	n := len(g.Cardinalities)
	factors, err := s.count("the number of factors", 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	g.Factors = make([]model.Factor, factors)
	for f := range g.Factors {
		if g.Factors[f].Scope, err = s.integers("the size of a scope", 0, n, "a variable", 0, n-1); err != nil {
			return nil, fmt.Errorf("%w (scope of factor %d)", err, f)
		}
	}
	for f := range g.Factors {
		if g.Factors[f].Table, err = s.table(cells(g, g.Factors[f].Scope)); err != nil {
			return nil, fmt.Errorf("%w (table of factor %d)", err, f)
		}
	}
	if extra := s.word(); len(extra) > 0 {
		return nil, s.unexpected(extra, fmt.Sprintf("the end of the file after %d tables", factors))
	}
	if err := g.Validate(); err != nil {
		return nil, err
	}
	if bayes {
		noteUnnormalised(g)
	}
	noteStructure(g)
	return g, nil
}

// count reads how many values follow, which the rest of the file must have room for.
func (s *scanner) count(what string, lo, hi int) (int, error) {
	n, err := s.integer(s.word(), what, lo, hi)
	if err == nil && n > (len(s.data)-s.at)/2 {
		return 0, s.errorAt(s.at, "%s is %d, but the file ends too soon to hold them", what, n)
	}
	return n, err
}

// integers reads a count, and then that many whole numbers.
func (s *scanner) integers(length string, shortest, longest int, what string, lo, hi int) ([]int, error) {
	n, err := s.count(length, shortest, longest)
	values := make([]int, n)
	for i := 0; i < n && err == nil; i++ {
		values[i], err = s.integer(s.word(), what, lo, hi)
	}
	return values, err
}

func (s *scanner) table(want float64) ([]float64, error) {
	n, err := s.count("the number of entries", 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if float64(n) != want {
		return nil, s.errorAt(s.at, "declares %d entries, but its scope has %.15g joint states", n, want)
	}
	table := make([]float64, n)
	for i := range table {
		if table[i], err = s.entry(s.word()); err != nil {
			return nil, err
		}
	}
	if slices.Max(table) == 0 {
		return nil, s.errorAt(s.at, "every entry is 0, so Z = 0 and there is no posterior")
	}
	return table, nil
}

// cells is the size of a table over the scope, as a float since it may be beyond any integer.
func cells(g *model.FactorGraph, scope []int) float64 {
	size := 1.0
	for _, v := range scope {
		size *= float64(g.Cardinalities[v])
	}
	return size
}

// WritePR writes the natural logarithm logZ in UAI's PR format, which holds log₁₀ Z.
func WritePR(w io.Writer, logZ float64) error {
	_, err := fmt.Fprintf(w, "PR\n%v\n", logZ/math.Ln10)
	return err
}

// WriteMAR writes the marginals of all variables in UAI's MAR format.
func WriteMAR(w io.Writer, marginals [][]float64) error {
	text := fmt.Appendf(nil, "MAR\n%d", len(marginals))
	for _, marginal := range marginals {
		text = strconv.AppendInt(append(text, ' '), int64(len(marginal)), 10)
		for _, p := range marginal {
			text = strconv.AppendFloat(append(text, ' '), p, 'g', -1, 64)
		}
	}
	_, err := w.Write(append(text, '\n'))
	return err
}
