package testkit

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Case is a reference case of testdata/cases: a command, its inputs, and either the expected
// result or the demand that the inputs be refused.
type Case struct {
	Name      string            `json:"-"`
	Command   string            `json:"command"`
	Inputs    []json.RawMessage `json:"inputs"`
	Args      []string          `json:"args"`
	Refuse    bool              `json:"refuse"`
	Expect    map[string]any    `json:"expect"`
	Tolerance struct {
		Abs float64 `json:"abs"`
		Rel float64 `json:"rel"`
	} `json:"tolerance"`
}

// Cases returns the cases whose names match a glob such as "truth-glm-*". It fails if none does.
func Cases(t testing.TB, pattern string) []Case {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(moduleRoot(t), "testdata", "cases", strings.TrimSuffix(pattern, ".json")+".json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no reference case matches %q (%v)", pattern, err)
	}
	cases := make([]Case, len(paths))
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &cases[i])
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		cases[i].Name = strings.TrimSuffix(filepath.Base(path), ".json")
	}
	return cases
}

// Check compares got's JSON with every value that the case expects. Other keys are ignored.
func (c Case) Check(t testing.TB, got any) {
	t.Helper()
	var plain any
	data, err := json.Marshal(got)
	if err == nil {
		err = json.Unmarshal(data, &plain)
	}
	if err != nil {
		t.Fatalf("%s: %v", c.Name, err)
	}
	if c.Refuse {
		t.Errorf("%s: got %.200s, want a refusal", c.Name, data)
	}
	for _, difference := range c.differences("result", plain, c.Expect) {
		t.Errorf("%s: %s", c.Name, difference)
	}
}

func (c Case) differences(path string, got, want any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				found = append(found, c.differences(path+"."+key, got[key], want[key])...)
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, c.differences(fmt.Sprintf("%s[%d]", path, i), got[i], want[i])...)
			}
			return found
		}
	case float64:
		if got, ok := got.(float64); ok && math.Abs(got-want) <= c.Tolerance.Abs+c.Tolerance.Rel*math.Abs(want) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s: got %.80s, want %.80s", path, fmt.Sprint(got), fmt.Sprint(want))}
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "testdata", "cases")); missing == nil {
			return dir
		}
	}
	t.Fatalf("no testdata/cases above the working directory (%v)", err)
	return ""
}
