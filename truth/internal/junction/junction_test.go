package junction

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/rng"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/testkit"
	"github.com/vibench/vibench/model/generate"
)

const plenty = 2 << 30

// randomGraph has scopes of up to four variables in any order, log entries with standard
// deviation spread, and about the share zeros of them −Inf.
func randomGraph(source *rand.Rand, variables, maxStates, factors int, spread, zeros float64) Graph {
	g := Graph{States: make([]int, variables)}
	for v := range g.States {
		g.States[v] = 1 + source.IntN(maxStates)
	}
	for range factors {
		scope, size := source.Perm(variables)[:source.IntN(min(4, variables)+1)], 1
		for _, v := range scope {
			size *= g.States[v]
		}
		log := make([]float64, size)
		for i := range log {
			if log[i] = spread * source.NormFloat64(); source.Float64() < zeros {
				log[i] = math.Inf(-1)
			}
		}
		g.Factors = append(g.Factors, Factor{scope, log})
	}
	return g
}

// pairwise puts a random table on each edge, after renumbering the variables if shuffle is set.
func pairwise(graph generate.Graph, states int, spread float64, shuffle bool) Graph {
	source := rng.New(uint64(graph.N), rng.Data)
	number := source.Perm(graph.N)
	if !shuffle {
		slices.Sort(number)
	}
	g := Graph{States: slices.Repeat([]int{states}, graph.N)}
	for _, edge := range graph.Edges {
		log := make([]float64, states*states)
		for i := range log {
			log[i] = spread * source.NormFloat64()
		}
		g.Factors = append(g.Factors, Factor{[]int{number[edge[0]], number[edge[1]]}, log})
	}
	return g
}

func solve(t testing.TB, g Graph, maxMemory int64) *Result {
	t.Helper()
	result, err := Solve(context.Background(), g, maxMemory)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func agree(t *testing.T, what string, got, want *Result, tolerance float64) {
	t.Helper()
	if stated := dist.Rounded(got.LogZ, got.Magnitude+want.Magnitude).Error; !(math.Abs(got.LogZ-want.LogZ) <= stated) {
		t.Errorf("%s: log Z is %v, want %v within the stated %g", what, got.LogZ, want.LogZ, stated)
	}
	for v := range want.Marginals {
		for s, p := range want.Marginals[v] {
			testkit.Close(t, fmt.Sprintf("%s: p(z[%d] = %d)", what, v, s), got.Marginals[v][s], p, tolerance)
		}
	}
}

func TestEliminationEqualsEnumeration(t *testing.T) {
	source, solved := rng.New(1, rng.Data), 0
	for trial := range 1500 {
		spread, zeros := []float64{1, 30, 150, 1000, 1e6}[trial%5], []float64{0, 0.03, 0.2}[trial%3]
		g := randomGraph(source, 1+source.IntN(9), 4, source.IntN(25), spread, zeros)
		want, wantErr := Enumerate(t.Context(), g)
		got, err := Solve(t.Context(), g, plenty)
		if !errors.Is(err, wantErr) {
			t.Fatalf("trial %d: got error %v, want %v", trial, err, wantErr)
		}
		if err == nil {
			agree(t, fmt.Sprint("trial ", trial), got, want, 1e-13*(1+spread))
			solved++
		}
	}
	if solved < 1000 {
		t.Errorf("only %d graphs had Z > 0", solved)
	}
}

// These cliques are large enough to be bundled, cut into blocks and shared among tasks.
func TestLargeCliquesEqualEnumeration(t *testing.T) {
	twoSides := generate.Graph{N: 18}
	for i := range 15 {
		twoSides.Edges = append(twoSides.Edges, [2]int{i, 15}, [2]int{i, 16}, [2]int{i, 17}, [2]int{i, (i + 1) % 15})
	}
	for name, g := range map[string]Graph{
		"dense":            pairwise(generate.Dense(18), 2, 0.5, false),
		"dense and strong": pairwise(generate.Dense(17), 2, 200, false),
		"three states":     pairwise(generate.Dense(11), 3, 1, false),
		"many states":      pairwise(generate.Dense(3), 70, 1, false),
		"hubs":             pairwise(twoSides, 2, 1, true),
		"two sides":        pairwise(bipartite(9, 10), 2, 1, true),
		"zeros":            randomGraph(rng.New(5, rng.Data), 19, 3, 150, 1, 0.004),
	} {
		want, err := Enumerate(t.Context(), g)
		if err != nil {
			t.Fatal(name, err)
		}
		agree(t, name, solve(t, g, plenty), want, 1e-11)
	}
}

// Each link prefers state 0 by a factor that plain weights can hold, and the last variable
// then overrules them all. An entry lost to underflow on the way would give the wrong state.
func TestUnderflowNeverDecides(t *testing.T) {
	const n = 40
	g := Graph{States: slices.Repeat([]int{2}, n)}
	for v := range n {
		g.Factors = append(g.Factors, Factor{[]int{v, (v + 1) % n}, []float64{0, math.Inf(-1), math.Inf(-1), 0}})
		tilt := -100.0
		if v >= n/2 {
			tilt = 100.1
		}
		g.Factors = append(g.Factors, Factor{[]int{v}, []float64{0, tilt}})
	}
	result := solve(t, g, plenty)
	testkit.Close(t, "log Z", result.LogZ, math.Log1p(math.Exp(2)), 1e-11)
	testkit.Close(t, "marginal", result.Marginals[7][0], 1/(1+math.Exp(2)), 1e-11)
}

func TestGridsGetTheirWidthHoweverNumbered(t *testing.T) {
	for _, shape := range [][2]int{{20, 20}, {16, 16}, {10, 10}, {12, 40}, {40, 12}} {
		for _, shuffle := range []bool{false, true} {
			_, cost, err := chooseOrder(t.Context(), pairwise(generate.Grid(shape[0], shape[1]), 2, 1, shuffle))
			if want := min(shape[0], shape[1]); err != nil || cost.width != want {
				t.Errorf("%v, shuffled %v: width %d, error %v; want width %d", shape, shuffle, cost.width, err, want)
			}
		}
	}
}

func TestRecomputingGivesTheSameNumbersInLessMemory(t *testing.T) {
	for _, spread := range []float64{4, 300} {
		g := pairwise(generate.Grid(13, 30), 2, spread, false)
		want := solve(t, g, plenty)
		const limit = 2 << 20 // the messages come to 15 MB
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := solve(t, g, limit)
		runtime.ReadMemStats(&after)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("spread %v: the result depends on the memory limit", spread)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > limit+1<<20 {
			t.Errorf("spread %v: allocated %d bytes under a limit of %d", spread, used, limit)
		}
	}
}

// bipartite joins each of the first few variables to each of many others.
func bipartite(few, many int) generate.Graph {
	g := generate.Graph{N: few + many}
	for i := range few * many {
		g.Edges = append(g.Edges, [2]int{i % few, few + i/few})
	}
	return g
}

func TestBranchingTreesAreRecomputedDownToTheLimit(t *testing.T) {
	source := rng.New(3, rng.Data)
	graphs := []Graph{pairwise(bipartite(11, 150), 2, 1, true)}
	for range 8 {
		graphs = append(graphs, randomGraph(source, 120, 3, 130, 5, 0))
	}
	for i, g := range graphs {
		want, least := solve(t, g, plenty), int64(0)
		for limit := int64(4 << 20); ; limit = limit * 2 / 3 {
			got, err := Solve(t.Context(), g, limit)
			if refusal := LimitError(""); errors.As(err, &refusal) {
				break
			}
			if least = limit; !reflect.DeepEqual(got, want) {
				t.Fatalf("graph %d in %d bytes: a different result, error %v", i, limit, err)
			}
		}
		if i == 0 && (least == 0 || least > 1<<20) {
			t.Errorf("150 messages of 16 KiB need %d bytes", least)
		}
	}
}

func TestThreadsGiveTheSameNumbers(t *testing.T) {
	g := pairwise(generate.Grid(17, 17), 2, 1, true)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := solve(t, g, plenty)
	runtime.GOMAXPROCS(3)
	if !reflect.DeepEqual(solve(t, g, plenty), want) {
		t.Error("three threads differ from one")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		g      Graph
		memory int64
		want   string
	}{
		{pairwise(generate.Grid(14, 14), 2, 1, false), 1 << 16, "width 14 and needs"},
		{pairwise(generate.Dense(100), 2, 1, false), plenty, "width 99 and needs at least 2^103 bytes"},
		{pairwise(generate.Dense(38), 2, 1, false), 1 << 50, "minutes"},
	} {
		_, err := Solve(t.Context(), c.g, c.memory)
		if limit := LimitError(""); !errors.As(err, &limit) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want a LimitError with %q", err, c.want)
		}
	}
	huge := Graph{[]int{2}, slices.Repeat([]Factor{{[]int{0}, []float64{-1e308, 1e308}}}, 3)}
	if _, err := Solve(t.Context(), huge, plenty); !errors.Is(err, ErrOverflow) {
		t.Errorf("got error %v, want %v", err, ErrOverflow)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Solve(ctx, pairwise(generate.Chain(5), 2, 1, false), plenty); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v after cancelling", err)
	}
}

func TestStarHasItsClosedForm(t *testing.T) {
	g := pairwise(bipartite(1, 20_000), 2, 0.01, false)
	var hub [2]special.Tally
	for _, f := range g.Factors {
		for s := range hub {
			hub[s].Add(math.Log(math.Exp(f.Log[2*s]) + math.Exp(f.Log[2*s+1])))
		}
	}
	result, odds := solve(t, g, plenty), math.Exp(hub[1].Value()-hub[0].Value())
	testkit.Close(t, "log Z", result.LogZ, hub[0].Value()+math.Log1p(odds), 1e-14)
	testkit.Close(t, "hub", result.Marginals[0][0], 1/(1+odds), 1e-11)
}

// randomForest is deep, so that paths need the far pointers, and has some zeros.
func randomForest(source *rand.Rand, states []int) dist.Tree {
	n := len(states)
	q, order := dist.Tree{Parents: make([]int, n), Conditionals: make([][][]float64, n)}, source.Perm(n)
	for i, v := range order {
		rows := 1
		if q.Parents[v] = -1; i > 0 && source.IntN(12) > 0 {
			q.Parents[v] = order[i-1-source.IntN(min(i, 3))*source.IntN(2)]
			rows = states[q.Parents[v]]
		}
		for range rows {
			row, left := make([]float64, states[v]), 1.0
			for s := range row[1:] {
				row[s+1] = left * max(0, source.Float64()-0.2)
				left -= row[s+1]
			}
			row[0] = left
			q.Conditionals[v] = append(q.Conditionals[v], row)
		}
	}
	return q
}

func TestForestExpectationEqualsTheSumOverStates(t *testing.T) {
	source := rng.New(2, rng.Data)
	for trial := range 300 {
		g := randomGraph(source, 1+source.IntN(15>>(trial%4/3)), []int{2, 3, 2, 8}[trial%4], 8, 1, float64(trial%3/2)*0.02)
		q := randomForest(source, g.States)
		joint, err := dist.Prepare(q)
		if err != nil {
			t.Fatal(err)
		}
		want, x := 0.0, make([]float64, len(g.States))
		err = Graph{States: g.States}.Each(t.Context(), func(state []int, _ float64) {
			for v, s := range state {
				x[v] = float64(s)
			}
			if mass := math.Exp(joint.LogProb(x)); mass > 0 {
				want += mass * g.LogWeight(state)
			}
		})
		got, expectErr := g.ExpectForest(t.Context(), q)
		if err := errors.Join(err, expectErr); err != nil {
			t.Fatal(err)
		}
		testkit.Close(t, fmt.Sprint("trial ", trial), got.Value, want, 1e-12)
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, c := range []struct {
		name    string
		graph   func() generate.Graph
		spread  float64
		shuffle bool
	}{
		{"grid3", func() generate.Graph { return generate.Grid(3, 3) }, 1, false},
		{"grid16", func() generate.Graph { return generate.Grid(16, 16) }, 1, false},
		{"grid20", func() generate.Graph { return generate.Grid(20, 20) }, 1, true},
		{"strong20", func() generate.Graph { return generate.Grid(20, 20) }, 100, false},
		{"dense24", func() generate.Graph { return generate.Dense(24) }, 1, false},
		{"chain1e6", func() generate.Graph { return generate.Chain(1e6) }, 1, false},
		{"star1e5", func() generate.Graph { return bipartite(1, 1e5) }, 1, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			g := pairwise(c.graph(), 2, c.spread, c.shuffle)
			for b.Loop() {
				solve(b, g, plenty)
			}
		})
	}
}
