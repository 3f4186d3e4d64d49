package partition

import (
	"context"

	"github.com/vibench/vibench/internal/parallel"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
)

// blockTarget is the number of subsets in a block that stays in the first-level cache.
const blockTarget = 2048

// lattice numbers the subsets, and cuts them into blocks in which only the first groups vary.
// The complement of subset i is subset (subsets − 1 − i).
type lattice struct {
	sizes   []int
	strides []int // strides[g] is the step of one item of group g; the last is the number of subsets
	free    int   // the groups that vary within a block
	width   int   // subsets in a block
	blocks  int
	// logFactorials is log Π c_g! over the free groups, for each place in a block.
	logFactorials []float64
}

// blockSource fills dst with the log weights of one block.
type blockSource func(dst []float64, block int)

func newLattice(sizes []int) *lattice {
	l := &lattice{sizes: sizes, strides: []int{1}, free: 1, logFactorials: []float64{0}}
	for g, size := range sizes {
		l.strides = append(l.strides, l.strides[g]*(size+1))
		if l.strides[g+1] <= blockTarget {
			l.free = g + 1
		}
	}
	l.width = l.strides[l.free]
	l.blocks = l.strides[len(sizes)] / l.width
	for g, size := range sizes[:l.free] {
		for c := 1; c <= size; c++ {
			logFactorial := special.LogGamma(float64(c + 1))
			for _, before := range l.logFactorials[:l.strides[g]] {
				l.logFactorials = append(l.logFactorials, before+logFactorial)
			}
		}
	}
	return l
}

// decode writes the counts of a subset.
func (l *lattice) decode(counts []int, subset int) {
	for g, size := range l.sizes {
		counts[g], subset = subset%(size+1), subset/(size+1)
	}
}

// weights turns a scorer of f into a source of f̃.
func (l *lattice) weights(score Scorer) blockSource {
	counts := make([]int, len(l.sizes))
	return func(dst []float64, block int) {
		l.decode(counts, block*l.width)
		score(dst, l.free, counts)
		if l.width > 1<<l.free {
			vec.Sub(dst, dst, l.logFactorials)
		}
		for _, c := range counts[l.free:] {
			if c > 1 {
				vec.Shift(dst, -special.LogGamma(float64(c+1)), dst)
			}
		}
	}
}

// tabulate stores the weights of all subsets.
func (l *lattice) tabulate(ctx context.Context, newSource func() blockSource) ([]float64, error) {
	const blocksPerTask = 16
	table := make([]float64, l.blocks*l.width)
	parallel.Ranges(l.blocks, blocksPerTask, func(_, _, lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		source := newSource()
		for block := lo; block < hi; block++ {
			source(table[block*l.width:][:l.width], block)
		}
	})
	return table, ctx.Err()
}

// reader serves blocks from a table.
func (l *lattice) reader(table []float64) func() blockSource {
	return func() blockSource {
		return func(dst []float64, block int) { copy(dst, table[block*l.width:]) }
	}
}
