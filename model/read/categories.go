package read

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/vibench/vibench/internal/check"
	"github.com/vibench/vibench/model/read/internal/table"
)

// levels returns a text column's values in order, and each row's index among them. Letter case
// does not tell values apart.
func (s *sheet) levels(c *table.Column) (levels []string, codes []int, err error) {
	spelling := map[string]string{}
	for _, row := range s.rows {
		text := c.Text(row)
		if key := strings.ToLower(text); spelling[key] == "" {
			if spelling[key] = strings.ToValidUTF8(text, "\uFFFD"); math.IsNaN(c.Values[row]) && table.Numeric(text) {
				return nil, nil, errors.New(s.Fault(c, row))
			}
		}
	}
	keys := slices.Sorted(maps.Keys(spelling))
	for _, key := range keys {
		levels = append(levels, spelling[key])
	}
	codes = make([]int, len(s.rows))
	for i, row := range s.rows {
		codes[i], _ = slices.BinarySearch(keys, strings.ToLower(c.Text(row)))
	}
	return levels, codes, nil
}

var dateLike = regexp.MustCompile(`^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}`)

// indicators codes a text column by one 0/1 feature for each value but the first, or for every
// value if there is no intercept to stand for the first.
func (s *sheet) indicators(c *table.Column, all bool, room int) ([]feature, error) {
	levels, codes, err := s.levels(c)
	switch n := len(s.rows); {
	case err != nil:
		return nil, err
	case dateLike.MatchString(levels[0]):
		return nil, fmt.Errorf("column %.80q holds dates, such as %.40q; turn them into numbers, or leave it out with --drop", c.Name, levels[0])
	case len(levels) > max(3, n/2) || len(levels)*n > room:
		return nil, fmt.Errorf("column %.80q is text with %d different values in %d rows, such as %.40q, which is too many for categories; leave it out with --drop",
			c.Name, len(levels), n, levels[0])
	}
	features := make([]feature, len(levels))
	for k, level := range levels {
		features[k] = feature{c.Name + "=" + level, make([]float64, len(codes))}
	}
	for i, k := range codes {
		features[k].values[i] = 1
	}
	if all {
		s.note("Column %.80q is text: each of its %d values gets a 0/1 predictor.", c.Name, len(levels))
		return features, nil
	}
	s.note("Column %.80q is text: %.40q is the baseline, and each other value gets a 0/1 predictor.", c.Name, levels[0])
	return features[1:], nil
}

var (
	affirmative = regexp.MustCompile(`(?i)^(y|yes|t|true|success|positive|pos|present|ja|oui|wahr|vrai)$`)
	negative    = regexp.MustCompile(`(?i)^(n|no|f|false|failure|negative|neg|absent|nein|non|falsch|faux)$`)
)

// binary codes a text response as 0 and 1: by meaning if it is like Yes and No, or else in order.
func (s *sheet) binary(c *table.Column) (feature, error) {
	levels, codes, err := s.levels(c)
	if err != nil {
		return feature{}, err
	}
	one := 1
	if affirmative.MatchString(levels[0]) {
		one = 0
	}
	if len(levels) > 2 || len(levels) == 1 && one == 1 && !negative.MatchString(levels[0]) {
		rarest := rarestRow(codes, len(levels))
		return feature{}, fmt.Errorf("line %d, column %.80q: a text response needs two values, but this has %d (%s); correct it, or choose another with --response",
			s.Lines[s.rows[rarest]], c.Name, len(levels), check.List(levels))
	}
	y := feature{c.Name, make([]float64, len(codes))}
	for i, k := range codes {
		if k == one {
			y.values[i] = 1
		}
	}
	if len(levels) == 2 {
		s.note("In the response, %.40q is 1 and %.40q is 0.", levels[one], levels[1-one])
	}
	return y, nil
}

// rarestRow is the first row with the least common code, which is the likeliest slip.
func rarestRow(codes []int, levels int) int {
	counts := make([]int, levels)
	for _, k := range codes {
		counts[k]++
	}
	return slices.Index(codes, slices.Index(counts, slices.Min(counts)))
}
