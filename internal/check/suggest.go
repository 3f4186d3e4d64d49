package check

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName bounds the text that is compared or echoed; no name of ours comes near it.
const longestName = 80

// Unknown reports a name that is not one of the choices, with the one that was probably
// meant or, failing that, the choices themselves.
func Unknown(path, kind, name string, choices []string) error {
	if nearest := Nearest(name, choices); nearest != "" {
		return Errorf(path, "unknown %s %.*q; did you mean %q?", kind, longestName, name, nearest)
	}
	return Errorf(path, "unknown %s %.*q; the choices are %s", kind, longestName, name, List(choices))
}

// List joins the first few names for a message. Control characters are escaped.
func List(names []string) string {
	const most = 20
	if len(names) == 0 {
		return "none"
	}
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		quoted := fmt.Sprintf("%.*q", longestName, name)
		shown = append(shown, quoted[1:len(quoted)-1])
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// Nearest returns the choice that name could be a slip for, or "".
func Nearest(name string, choices []string) string {
	if len(name) > longestName {
		return ""
	}
	best, least := "", max(1, (len(name)+1)/3)+1
	for _, choice := range choices {
		if d := slips(strings.ToLower(name), strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// slips is the edit distance, but a swap of two neighbours or an abbreviation is one slip.
func slips(name, choice string) int {
	if len(choice) > longestName {
		return longestName
	}
	distance := levenshtein.ComputeDistance(name, choice)
	if len(name) >= 3 && strings.HasPrefix(choice, name) {
		return min(distance, 1)
	}
	for i := 1; distance == 2 && i < len(name); i++ {
		if name[:i-1]+name[i:i+1]+name[i-1:i]+name[i+1:] == choice {
			return 1
		}
	}
	return distance
}
