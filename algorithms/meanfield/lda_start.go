package meanfield

import (
	"math"
	"math/rand/v2"

	"github.com/vibench/vibench/internal/vec"
)

// seed leans each topic towards one of a set of documents that have few words in common.
func (l *lda) seed(source *rand.Rand) {
	const sampleSize = 2048
	l.scatter(source, 0.1)
	var sample []*document
	for _, d := range source.Perm(len(l.documents)) {
		if doc := &l.documents[d]; doc.length > 0 && len(sample) < sampleSize {
			sample = append(sample, doc)
		}
	}
	if len(sample) > 0 {
		for k, d := range spreadSeeds(source, len(sample), l.topics.Cols, l.hellinger(sample)) {
			for i, word := range sample[d].words {
				l.topics.Row(word)[k] += sample[d].counts[i]
			}
		}
	}
	l.begin()
}

// hellinger gives the squared Hellinger distances between the documents' word frequencies.
func (l *lda) hellinger(sample []*document) func(dst []float64, from int) {
	roots, dense := make([][]float64, len(sample)), make([]float64, len(l.used))
	for d, doc := range sample {
		roots[d] = make([]float64, len(doc.counts))
		vec.DivBy(roots[d], doc.counts, doc.length)
		vec.Sqrt(roots[d], roots[d])
	}
	return func(dst []float64, from int) {
		clear(dense)
		for i, word := range sample[from].words {
			dense[word] = roots[from][i]
		}
		for d, doc := range sample {
			var overlap float64
			for i, word := range doc.words {
				overlap += dense[word] * roots[d][i]
			}
			dst[d] = max(0, 1-overlap)
		}
	}
}

// Restart draws topics that are anywhere from nearly flat to far from it.
func (l *lda) Restart(source *rand.Rand) {
	l.scatter(source, math.Pow(10, -source.Float64()))
	l.begin()
}

// scatter sets each λ to about η + 1, with logarithms spread by that much.
func (l *lda) scatter(source *rand.Rand, spread float64) {
	for i := range l.topics.Data {
		l.topics.Data[i] = spread * source.NormFloat64()
	}
	vec.Exp(l.topics.Data, l.topics.Data)
	vec.Shift(l.topics.Data, l.eta.value, l.topics.Data)
}

// begin fits the documents to fresh topics, from equal shares.
func (l *lda) begin() {
	for d, doc := range l.documents {
		vec.Fill(l.shares.Row(d), l.alpha.value+doc.length/float64(l.topics.Cols))
	}
	l.exploring = false
	l.changed()
	l.refresh(1, true)
	l.exploring = true
}
