package dist

import (
	"slices"
)

// Normalize gives a valid d with each list of probabilities divided by its sum, and each
// Tabulated ready for repeated use. What needs no change is shared with d, not copied.
func Normalize(d Distribution) Distribution {
	d, _ = normalize(d)
	return d
}

func normalize(d Distribution) (Distribution, bool) {
	switch v := d.(type) {
	case Categorical:
		if p, changed := normalized(v.P); changed {
			return Categorical{p}, true
		}
	case Tabulated:
		return v.prepared(), true
	case Product:
		if factors, changed := replaced(v.Factors, normalize); changed {
			return Product{factors}, true
		}
	case Mixture:
		weights, newWeights := normalized(v.Weights)
		if components, changed := replaced(v.Components, normalize); changed || newWeights {
			return Mixture{weights, components}, true
		}
	case Tree:
		rows := func(table [][]float64) ([][]float64, bool) { return replaced(table, normalized) }
		if tables, changed := replaced(v.Conditionals, rows); changed {
			return Tree{v.Parents, tables}, true
		}
	}
	return d, false
}

// replaced maps a list, and copies it only once an element changes.
func replaced[T any](list []T, replace func(T) (T, bool)) ([]T, bool) {
	copied := false
	for i, old := range list {
		if v, changed := replace(old); changed {
			if !copied {
				list, copied = slices.Clone(list), true
			}
			list[i] = v
		}
	}
	return list, copied
}
