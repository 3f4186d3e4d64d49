package reports

import (
	"fmt"
	"strconv"

	"github.com/vibench/vibench/bench/record"
)

func klSection(runs []record.KLRun) Section {
	s := Section{Title: "KL methods", Subtitle: "against known divergences; covers: share of estimates within two of their standard errors"}
	t := Table{Headers: []string{"pair", ">true KL", "method", ">samples", ">rms error", ">bias", ">spread", ">covers", ">time"}}
	for i, run := range runs {
		pair, truth := run.Pair, short(run.Truth)
		if i > 0 && runs[i-1].Pair == run.Pair {
			pair, truth = "", ""
		}
		samples, spread := blank, blank
		if run.Samples > 0 {
			samples, spread = strconv.Itoa(run.Samples), short(run.Spread)
		}
		t.Rows = append(t.Rows, []string{pair, truth, run.Method, samples, short(run.RMSError), short(run.Bias), spread, percent(run.Coverage), duration(run.Seconds)})
		if !run.Status.Finished() {
			s.Remarks = append(s.Remarks, fmt.Sprintf("%s %s on %s: %s", run.Method, run.Status, run.Pair, run.Message))
		}
	}
	s.Tables = []Table{t}
	return s
}
