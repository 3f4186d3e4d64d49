package read

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/internal/jsonx"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/model/read/internal/table"
)

// Distribution reads a distribution in JSON, the result of a fit, or a table of draws such as
// CmdStan writes. Columns are matched to the variables by name or label, in Stan's spelling too
// (beta.1 is beta[0]), or by position if none matches. With no variables, all are taken.
//
// A column log_q gives the draws their densities. Stan's log_g__ does not: it is the log density
// of the underlying standard normal draw, less constants, and would shift the ELBO.
func Distribution(path string, variables []model.Variable) (dist.Distribution, error) {
	d, _, err := distribution(path, variables)
	return d, err
}

// Approximation reads a Q for a problem, as Distribution does. For a hierarchy that is not
// centred, it turns columns called theta into the (θ − μ)/τ that a Q covers.
func Approximation(path string, p model.Problem) (dist.Distribution, error) {
	d, byName, err := distribution(path, p.Variables())
	if h, ok := p.(*model.HierarchicalNormal); err != nil || !byName || !ok || h.Centered {
		return d, err
	}
	draws := d.(dist.Draws)
	for i, x := range draws.X {
		mu, tau, theta := x[0], x[1], feature{values: x[2:]}
		if tau <= 0 {
			return nil, fmt.Errorf("%s: draw %d: tau must be positive, got %v", path, i+1, tau)
		}
		if theta.shift(mu, tau); draws.LogQ != nil {
			draws.LogQ[i] += float64(len(theta.values)) * math.Log(tau)
		}
	}
	return draws, nil
}

func distribution(path string, variables []model.Variable) (d dist.Distribution, byName bool, err error) {
	data, err := load(path)
	switch {
	case err != nil:
	case isJSON(data) && jsonx.Has(data, "family") && !jsonx.Has(data, "type") && !jsonx.Has(data, "q"):
		err = errors.New(`holds a problem, where a distribution with a "type" is wanted`)
	case isJSON(data) || !slices.Contains(tableExtensions, extension(path)):
		d, err = dist.Parse(data)
	default:
		d, byName, err = parseDraws(data, variables)
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", path, err)
	}
	return d, byName, nil
}

var (
	// bookkeeping matches Stan's diagnostics, and the indices of R's posterior package and ArviZ.
	bookkeeping = regexp.MustCompile(`__$|^\.?(chain|iteration|draw)$`)
	savedWarmup = regexp.MustCompile(`save_warmup\s*=\s*(1|true)`)
	variational = regexp.MustCompile(`method\s*=\s*variational`)
	element     = regexp.MustCompile(`^(.+?)(?:\.(\d+)|\[(\d+)\])$`)
)

func parseDraws(data []byte, variables []model.Variable) (d dist.Distribution, byName bool, err error) {
	t, err := table.Parse(data, "")
	if err != nil {
		return nil, false, err
	}
	if slices.ContainsFunc(t.Comments, savedWarmup.MatchString) {
		return nil, false, errors.New("holds warm-up draws; write it again without save_warmup")
	}
	s, err := newSheet(t, Options{})
	if err != nil {
		return nil, false, err
	}
	for row := range t.Lines {
		if row > 0 || !s.startsWithMean() {
			s.rows = append(s.rows, row)
		}
	}
	logQ := cmp.Or(s.called("log_q"), s.called("log q"), s.called("logq"))
	s.free = slices.DeleteFunc(s.free, func(c *table.Column) bool { return c == logQ || bookkeeping.MatchString(c.Name) })
	if len(s.free) == 0 || len(s.rows) == 0 {
		return nil, false, errors.New("has no draws")
	}
	columns, byName, err := matchColumns(s.free, variables)
	if err != nil {
		return nil, false, err
	}
	features := make([]feature, len(columns))
	for j, c := range columns {
		if features[j], err = s.numbers(c); err != nil {
			return nil, false, err
		}
	}
	draws := dist.Draws{X: rowsOf(features)}
	if logQ != nil {
		densities, err := s.numbers(logQ)
		if draws.LogQ = densities.values; err != nil {
			return nil, false, err
		}
	}
	return draws, byName, draws.Validate()
}

// startsWithMean reports whether the first row is the mean that Stan's ADVI writes before its draws.
func (s *sheet) startsWithMean() bool {
	zero := func(name string) bool { c := s.called(name); return c != nil && c.Values[0] == 0 }
	if s.called("log_g__") != nil {
		return zero("log_g__") && zero("log_p__")
	}
	return zero("lp__") && slices.ContainsFunc(s.Comments, variational.MatchString)
}

// matchColumns returns one column for each variable.
func matchColumns(columns []*table.Column, variables []model.Variable) (matched []*table.Column, byName bool, err error) {
	named := columnsByName(columns)
	var absent []string
	for _, v := range variables {
		c := cmp.Or(named[v.Name], named[v.Label])
		if c == nil && named[check.Index(v.Name, 1)] == nil { // Stan's optional scalar is a vector of one.
			c = named[check.Index(v.Name, 0)]
		}
		if c != nil {
			matched = append(matched, c)
		} else {
			absent = append(absent, v.Name)
		}
	}
	switch {
	case len(variables) == 0 || len(matched) == 0 && len(columns) == len(variables):
		return columns, false, nil
	case len(absent) > 0:
		return nil, false, fmt.Errorf("has no column for %s; its columns are %s", check.List(absent), check.List(table.Names(columns)))
	}
	return matched, true, nil
}

// columnsByName spells each element of a vector as name[i] from 0. A vector with no element 0 is
// taken to count from 1, and a scalar also answers to name[0].
func columnsByName(columns []*table.Column) map[string]*table.Column {
	named, written := map[string]*table.Column{}, map[string]bool{}
	for _, c := range columns {
		if written[c.Name] = true; !strings.HasSuffix(c.Name, "]") || !element.MatchString(c.Name) {
			named[c.Name] = c
		}
	}
	for _, c := range columns {
		name, i := c.Name, 0
		if parts := element.FindStringSubmatch(c.Name); parts != nil {
			name = parts[1]
			i, _ = strconv.Atoi(parts[2] + parts[3]) // An index out of range matches no variable.
			if !written[name+".0"] && !written[name+"[0]"] {
				i--
			}
		}
		named[check.Index(name, i)] = c
	}
	return named
}
