package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/property"
	"github.com/vibench/vibench/property/mutants"
)

// Verification is the page of `vibench verify`: a row a law for one implementation, or else a row
// an implementation, and then each failure.
func Verification(report property.Report) Page {
	groups := byImplementation(report.Results)
	summary := Section{Title: "Laws", Subtitle: fmt.Sprint("seed ", report.Seed)}
	if len(groups) == 1 {
		summary.Title = "Laws of " + groups[0][0].Implementation
		summary.Tables = []Table{lawTable(groups[0])}
	} else if len(groups) > 1 {
		summary.Tables = []Table{implementationTable(groups)}
	}
	total := count(report.Results)
	summary.Verdict = fmt.Sprintf("%d passed, %d failed and %d skipped, on %d cases.", total.passed, total.failed, total.skipped, total.cases)
	for _, name := range report.Unchecked {
		summary.Remarks = append(summary.Remarks, name+" was not checked, which is a failure: every law was skipped.")
	}
	page := Page{summary}
	for _, r := range report.Results {
		if c := r.Counterexample; c != nil {
			failure := Section{Title: "FAILED " + r.Law, Subtitle: r.Implementation, Facts: []string{"Law: " + c.Statement, "But: " + r.Message, "On: " + c.Input()}}
			if c.Replay != "" {
				failure.Commands = []string{c.Replay}
			}
			page = append(page, failure)
		}
	}
	return page
}

func byImplementation(results []property.Result) (groups [][]property.Result) {
	for i, r := range results {
		if i == 0 || r.Implementation != results[i-1].Implementation {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

type lawCounts struct {
	passed, failed, skipped, cases int
	broken                         []string
}

func count(results []property.Result) (c lawCounts) {
	for _, r := range results {
		switch c.cases += r.Cases; r.Status {
		case property.Passed:
			c.passed++
		case property.Skipped:
			c.skipped++
		case property.Failed:
			c.failed, c.broken = c.failed+1, append(c.broken, r.Law)
		}
	}
	return c
}

func lawTable(results []property.Result) Table {
	t := Table{Headers: []string{"law", "status", ">cases", "why skipped"}}
	for _, r := range results {
		status, why := string(r.Status), blank
		switch r.Status {
		case property.Failed:
			status = "FAILED"
		case property.Skipped:
			why = r.Message
		case property.Passed:
		}
		t.Rows = append(t.Rows, []string{r.Law, status, strconv.Itoa(r.Cases), why})
	}
	return t.dropEmpty()
}

func implementationTable(groups [][]property.Result) Table {
	t := Table{Headers: []string{"implementation", ">passed", ">skipped", ">cases", "failed"}}
	for _, results := range groups {
		c, broken := count(results), blank
		if c.failed > 0 {
			broken = strings.Join(c.broken, ", ")
		}
		t.Rows = append(t.Rows, []string{results[0].Implementation, strconv.Itoa(c.passed), strconv.Itoa(c.skipped), strconv.Itoa(c.cases), broken})
	}
	return t.dropEmpty()
}

// Mutants is the page of `vibench verify --mutants`: which laws kill which mutant.
func Mutants(proof mutants.Proof) Page {
	t := Table{Headers: []string{"mutant", "kind of fault", "killed by"}}
	var kinds []mutants.Kind
	killed := 0
	for _, v := range proof.Verdicts {
		killers := "SURVIVED"
		if len(v.KilledBy) > 0 {
			killers, killed = strings.Join(v.KilledBy, " "), killed+1
		}
		if !slices.Contains(kinds, v.Kind) {
			kinds = append(kinds, v.Kind)
		}
		t.Rows = append(t.Rows, []string{v.Mutant, string(v.Kind), killers})
	}
	s := Section{
		Facts: []string{"A starred mutant makes no claims, so only the laws that bind everyone can kill it."},
		Title: "Mutants", Subtitle: fmt.Sprint("seed ", proof.Seed), Tables: []Table{t},
		Verdict: fmt.Sprintf("%d of %d mutants were killed, of %d kinds.", killed, len(proof.Verdicts), len(kinds)),
	}
	if len(proof.Idle) == 0 {
		s.Verdict += " Every law killed at least one."
	} else {
		s.Remarks = []string{"These laws killed none: " + strings.Join(proof.Idle, ", ") + "."}
	}
	return Page{s}
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr,omitempty"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a verification as JUnit XML: a suite an implementation, and a test a law.
func WriteJUnit(w io.Writer, report property.Report) error {
	var tests []junitCase
	for _, r := range report.Results {
		test := junitCase{Name: r.Law, Class: r.Implementation, Time: fmt.Sprintf("%.3f", r.Seconds)}
		if c := r.Counterexample; c != nil {
			test.Failure = &junitNote{r.Message, strings.Join([]string{c.Statement, r.Message, c.Input(), c.Replay}, "\n")}
		} else if r.Status == property.Skipped {
			test.Skipped = &junitNote{Message: r.Message}
		}
		tests = append(tests, test)
	}
	for _, name := range report.Unchecked {
		tests = append(tests, junitCase{Name: "checked", Class: name, Failure: &junitNote{Message: "every law was skipped"}})
	}
	return writeJUnit(w, tests)
}

// WriteMutantsJUnit writes a test a mutant, which passes if it was killed, and one that fails for
// each law that killed none.
func WriteMutantsJUnit(w io.Writer, proof mutants.Proof) error {
	var tests []junitCase
	for _, v := range proof.Verdicts {
		test := junitCase{Name: v.Mutant, Class: "mutants"}
		if len(v.KilledBy) == 0 {
			test.Failure = &junitNote{Message: "survived"}
		}
		tests = append(tests, test)
	}
	for _, law := range proof.Idle {
		tests = append(tests, junitCase{Name: law, Class: "laws", Failure: &junitNote{Message: "killed no mutant"}})
	}
	return writeJUnit(w, tests)
}

func writeJUnit(w io.Writer, tests []junitCase) error {
	var suites []junitSuite
	for _, test := range tests {
		i := slices.IndexFunc(suites, func(s junitSuite) bool { return s.Name == test.Class })
		if i < 0 {
			i, suites = len(suites), append(suites, junitSuite{Name: test.Class})
		}
		s := &suites[i]
		s.Tests, s.Cases = s.Tests+1, append(s.Cases, test)
		if test.Failure != nil {
			s.Failures++
		}
		if test.Skipped != nil {
			s.Skipped++
		}
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}{Suites: suites}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
