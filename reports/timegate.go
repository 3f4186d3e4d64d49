package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/bench/calibrate"
	"github.com/vibench/vibench/bench/gate"
	"github.com/vibench/vibench/bench/timegate"
	"github.com/vibench/vibench/dist"
)

// TimeGate is the report of a time gate: the rows that changed, and how small a slowdown it
// could have seen. With detail it lists the unchanged rows too.
func TimeGate(v timegate.Verdict, detail bool) Page {
	s := Section{Title: "Time gate inconclusive"}
	if v.Passed {
		s.Title = "Time gate passed"
	} else if v.Failed() {
		s.Title = "Time gate failed"
	}
	t := Table{Headers: []string{"row", "unit", ">old", ">new", ">change", ">detectable", ">n", "outcome"}}
	var all []gate.Outcome
	for _, f := range v.Findings {
		if all = append(all, f.Outcome); detail || f.Outcome != gate.Unchanged {
			t.Rows = append(t.Rows, timeCells(f))
		}
		if f.Reason != "" && !f.Change.Known() && f.Outcome != timegate.Inconclusive {
			s.Remarks = append(s.Remarks, fmt.Sprintf("%s, %s: %s", f.Name, f.Outcome, strings.Join(strings.Fields(f.Reason), " ")))
		}
	}
	if len(t.Rows) > 0 {
		s.Tables = []Table{t}
	}
	s.Subtitle, s.Facts, s.Remarks = outcomes(all), timeSensitivity(v), append(s.Remarks, v.Warnings...)
	if doubt := v.Doubt(); doubt != nil {
		s.Verdict = doubt.Error()
	}
	return Page{s}
}

func timeCells(f timegate.Finding) []string {
	value, change, detectable := short[dist.Number], short(f.Change), short(f.Detectable)
	if f.Unit == timegate.Seconds {
		value = duration
	}
	if f.Relative && f.Change.Known() {
		change, detectable = fmt.Sprintf("%+.1f%%", 100*f.Change), percent(f.Detectable)
	}
	return []string{f.Name, f.Unit, value(f.Old), value(f.New), change, detectable, strconv.Itoa(f.Samples), string(f.Outcome)}
}

// timeSensitivity names the least sensitive row, since that is what the gate can promise.
func timeSensitivity(v timegate.Verdict) []string {
	timed := slices.DeleteFunc(slices.Clone(v.Findings), func(f timegate.Finding) bool { return f.Unit != timegate.Seconds || !f.Detectable.Known() })
	if len(timed) == 0 {
		return nil
	}
	weakest := slices.MaxFunc(timed, func(a, b timegate.Finding) int { return cmp.Compare(a.Detectable, b.Detectable) })
	return []string{
		fmt.Sprintf("A row fails if it is over %.3g%% slower, and by more than chance explains.", 100*v.MinEffect),
		fmt.Sprintf("In the noisiest, %s, a slowdown of %s would have been detected 95 times in 100.", weakest.Name, percent(weakest.Detectable)),
	}
}

// Calibration is the report of the gates' measured error rates.
func Calibration(r calibrate.Report) Page {
	s := Section{Title: "The gate misses a promise"}
	if r.Passed {
		s.Title = "The gate keeps its promises"
	}
	t := Table{Headers: []string{"check", ">failed the gate", ">share", ">promise", "outcome"}}
	for _, f := range r.Figures {
		bound, outcome, remark := "≤", "missed", f.Name+": "+f.Source
		if f.Detection {
			bound = "≥"
		}
		if f.Kept {
			outcome = "kept"
		}
		if f.Row != "" {
			remark += "; the worst row is " + f.Row
		}
		t.Rows = append(t.Rows, []string{
			f.Name, fmt.Sprintf("%d of %d", f.Hits, f.Trials), fmt.Sprintf("%.1f%%", 100*float64(f.Hits)/float64(f.Trials)),
			bound + " " + percent(dist.Number(f.Promise)), outcome,
		})
		s.Remarks = append(s.Remarks, remark)
	}
	s.Tables = []Table{t}
	return Page{s}
}
