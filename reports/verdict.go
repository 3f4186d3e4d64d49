package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vibench/vibench/bench/record"
	"github.com/vibench/vibench/dist"
)

// noticeable is the loss, in nats, that a verdict finds worth a sentence.
const noticeable = 0.05

var familyWords = map[record.Family]string{
	record.Factorized: "mean field", record.Diagonal: "Gaussian mean field", record.Blocked: "blocked mean field",
	record.FullRank: "a full-rank Gaussian", record.Tree: "a tree",
}

// verdict says in plain words who won, and whether the family or the optimiser is to blame.
func verdict(field []summary) string {
	top := leaders(field)
	if len(top) == 0 {
		return "No algorithm gave a q with a finite ELBO."
	}
	winner := top[0]
	name, of, format := headline(winner.Problem)
	verb := "wins"
	if len(top) > 1 {
		verb = fmt.Sprintf("is the fastest of %d that tie", len(top))
	} else if !slices.ContainsFunc(field, func(s summary) bool { return s.Name != winner.Name && s.competes() }) {
		verb = "ends"
	}
	sentences := []string{fmt.Sprintf("%s %s at %s %s%s.", winner.Name, verb, name, format(winner.median(of)), blame(winner))}
	if truth := winner.Problem.Truth; truth != nil && truth.Symmetry > 0 && truth.LogZ.Known() {
		sentences = append(sentences, symmetryNote(truth))
	}
	if !isMeanField(winner.family()) {
		if best := leaders(slices.DeleteFunc(slices.Clone(field), func(s summary) bool { return !isMeanField(s.family()) })); len(best) > 0 {
			sentences = append(sentences, meanFieldCost(best[0]))
		}
	}
	worst := slices.MaxFunc(field, func(a, b summary) int { return cmp.Compare(lossToOptimizer(a), lossToOptimizer(b)) })
	if loss := lossToOptimizer(worst); loss > noticeable && worst.Name != winner.Name {
		sentences = append(sentences, fmt.Sprintf("%s falls %s short of its family's best.", worst.Name, short(loss)))
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func isMeanField(f record.Family) bool { return f == record.Factorized || f == record.Diagonal }

func lossToOptimizer(s summary) dist.Number {
	if !s.competes() {
		return dist.Unknown()
	}
	return s.median(optimizerGapOf)
}

func blame(s summary) string {
	family, optimizer := s.median(familyGapOf), s.median(optimizerGapOf)
	switch {
	case s.median(klOf) < record.Target:
		return ", all but exact"
	case family >= optimizer:
		return fmt.Sprintf("; the family, %s, is to blame", familyWords[s.family()])
	case family.Known():
		return fmt.Sprintf("; the optimiser is to blame, since %s can reach %s", familyWords[s.family()], nats(family))
	case optimizer > noticeable:
		return fmt.Sprintf("; its optimiser leaves %s nats", short(optimizer))
	}
	return ""
}

func meanFieldCost(best summary) string {
	gap := best.median(familyGapOf)
	if !gap.Known() {
		return ""
	}
	sentence := fmt.Sprintf("Mean field costs %s nats", nats(gap))
	if ratio := best.median(func(r *record.Run) dist.Number { return r.SDRatio }); ratio < 0.9 {
		sentence += fmt.Sprintf(" and shrinks an sd to %s of the true one", short(ratio))
	}
	return sentence + "."
}

// tally is one algorithm's line of the leaderboard.
type tally struct {
	name                        string
	entered, won, reached, lost int
	gaps                        []float64
	seconds                     float64
}

func leaderboard(fields [][]summary) Section {
	var tallies []*tally
	byName := make(map[string]*tally)
	for _, field := range fields {
		top := leaders(field)
		for _, s := range field {
			broken := s.count(func(r *record.Run) bool {
				return r.Status == record.Failed || r.Status == record.Diverged || r.FalseConvergence
			})
			if !s.competes() && broken == 0 || s.Oracle {
				continue
			}
			t := byName[s.Name]
			if t == nil {
				t = &tally{name: s.Name}
				byName[s.Name], tallies = t, append(tallies, t)
			}
			t.add(s, slices.ContainsFunc(top, func(leader summary) bool { return leader.Name == s.Name }), broken > 0)
		}
	}
	slices.SortStableFunc(tallies, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(b.reliability(), a.reliability()), b.won-a.won, cmp.Compare(median(a.gaps), median(b.gaps)))
	})
	table := Table{Headers: []string{"algorithm", ">reached its family's best", ">lowest KL", ">median opt. gap", ">worst", ">time", ">faults"}}
	for _, t := range tallies {
		worst := dist.Unknown()
		if len(t.gaps) > 0 {
			worst = dist.Number(slices.Max(t.gaps))
		}
		table.Rows = append(table.Rows, []string{
			t.name, fmt.Sprintf("%d of %d", t.reached, t.entered), fmt.Sprintf("%d of %d", t.won, t.entered),
			nats(median(t.gaps)), nats(worst), duration(t.seconds), strconv.Itoa(t.lost),
		})
	}
	return Section{Title: "Leaderboard", Subtitle: plural(len(fields), "problem"), Tables: []Table{table}}
}

// reliability is Laplace's rule of succession, so that 24 of 25 ranks above 1 of 1.
func (t *tally) reliability() float64 { return float64(t.reached+1) / float64(t.entered+2) }

func (t *tally) add(s summary, won, broken bool) {
	t.entered++
	if won {
		t.won++
	}
	if broken {
		t.lost++
	}
	if !s.competes() {
		return
	}
	if s.median(toTargetOf).Finite() {
		t.reached++
	}
	if gap := s.median(optimizerGapOf); gap.Known() {
		t.gaps = append(t.gaps, float64(gap))
		slices.Sort(t.gaps)
	}
	t.seconds += float64(s.median(secondsOf))
}
