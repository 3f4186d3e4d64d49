package truth

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/linalg"
	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/internal/vec"
	"github.com/vibench/vibench/model"
	"github.com/vibench/vibench/truth/internal/subsets"
)

// spikeSlabJudge measures each coefficient by length plus a unit atom at 0, so that a q with no
// spike has a finite KL too.
type spikeSlabJudge struct {
	*model.SpikeSlab
	variables []model.Variable
	// data is ‖y − Xβ‖².
	data func() *squares
}

const (
	// maxReduced is the most columns for which the ELBO pays for a QR factorisation, O(np²) once,
	// to make each later call O(p²) in place of O(np).
	maxReduced = 128
	// maxFullWork bounds (n + p)·p² for the one submodel that an inclusion of 1 leaves.
	maxFullWork = 5e11
)

func newSpikeSlabJudge(p *model.SpikeSlab) judge {
	return &spikeSlabJudge{p, p.Variables(), sync.OnceValue(func() *squares {
		d := p.Coefficients()
		if d > maxReduced {
			return &squares{r: newLinearMap(linalg.FromRows(p.X)), anchor: make([]float64, d), c: p.Y}
		}
		return newSquares(rowsOf(p.X, p.Y), len(p.X), d, 1e-10)
	})}
}

// logNoise is the log of the likelihood's normalising constant.
func (j *spikeSlabJudge) logNoise() float64 {
	return -float64(len(j.Y)) * (special.Log2Pi/2 + special.Log(j.Prior.NoiseSD))
}

func (j *spikeSlabJudge) posterior(ctx context.Context, options Options) (*Posterior, error) {
	if err := cmp.Or(ctx.Err(), j.checkReach(options)); err != nil {
		return nil, err
	}
	p, method := j.Coefficients(), "closed form"
	var (
		system fullModel
		result subsets.Result
		err    error
	)
	switch j.Prior.Inclusion {
	case 0:
		system.order, system.misfit = j.byRelevance(), math.Pow(linalg.Norm(j.Y)/j.Prior.NoiseSD, 2)
		result = subsets.Result{Inclusion: make([]float64, p), Mean: make([]float64, p), SD: make([]float64, p)}
	case 1:
		system = j.fullModel()
		result = subsets.Full(system.Matrix)
	default:
		system, method = j.fullModel(), fmt.Sprintf("all 2^%d submodels", p)
		if result, err = subsets.Sum(ctx, system.Matrix, j.Prior.Inclusion); err != nil {
			return nil, err
		}
	}
	var logZ terms
	logZ.add(j.logNoise(), -system.misfit/2, result.LogWeight)
	logZ.include(dist.Rounded(0, system.sensitivity(result)))
	posterior := &Posterior{LogZ: logZ.estimate(), Summary: Summary{Variables: make([]Marginal, p)}}
	posterior.LogZ.Method = method
	if !special.Finite(posterior.LogZ.Value) || !(linalg.Norm(system.Data) < 1e150) {
		return nil, outOfReach("x·slab_sd/noise_sd or y/noise_sd is too extreme: its square is not a float64")
	}
	factors := make([]dist.Distribution, p)
	for k, c := range system.order {
		slab := j.Prior.SlabSD.At(c)
		m := Marginal{Variable: j.variables[c], Mean: slab * result.Mean[k], SD: slab * result.SD[k], Inclusion: &result.Inclusion[k]}
		posterior.Variables[c] = m
		factors[c] = matchedSpikeSlab(result, k, slab, system)
	}
	posterior.Projection = dist.Product{Factors: factors}
	return posterior, nil
}

func (j *spikeSlabJudge) checkReach(options Options) error {
	n, p := float64(len(j.Y)), j.Coefficients()
	switch j.Prior.Inclusion {
	case 0:
		return nil
	case 1:
		square := float64(p) * float64(p)
		if bytes := 8 * 6 * square; bytes > float64(options.MaxMemory) {
			return outOfReach("%d coefficients need %.0f bytes of memory; the limit is %d, enough for %.0f",
				p, bytes, options.MaxMemory, math.Floor(math.Sqrt(float64(options.MaxMemory)/(8*6))))
		}
		if work := (n + float64(p)) * square; work > maxFullWork {
			return outOfReach("(n + p)·p² is %.2g; the limit is %.2g", work, maxFullWork)
		}
		return nil
	}
	if p > subsets.MaxCoefficients {
		return outOfReach("%d coefficients have 2^%[1]d submodels; up to %d coefficients can be summed", p, subsets.MaxCoefficients)
	}
	if bytes := subsets.Memory(p); bytes > options.MaxMemory {
		return outOfReach("the submodels of %d coefficients need %d bytes of memory; the limit is %d", p, bytes, options.MaxMemory)
	}
	return nil
}

// fullModel includes every coefficient. It is in the units u = β/slab_sd, in some order:
//
//	‖y − Xβ‖²/noise_sd² + ‖u‖² = misfit + ‖c − R·u‖², and the matrix is [R c].
//
// A submodel is the same expression with some of u set to 0.
type fullModel struct {
	vec.Matrix
	order  []int
	misfit float64
}

// byRelevance lists the columns by how much of y each explains alone. An intercept for a large
// offset then comes first, and the offset stays in the first row, away from the rest.
func (j *spikeSlabJudge) byRelevance() []int {
	p := j.Coefficients()
	along, norms := make([]float64, p), make([]float64, p)
	for i, x := range j.X {
		vec.Axpy(along, j.Y[i], x)
		vec.MulAdd(norms, x, x)
	}
	order := make([]int, p)
	for c := range order {
		order[c], along[c] = c, along[c]*along[c]/(norms[c]+math.Pow(j.Prior.NoiseSD/j.Prior.SlabSD.At(c), 2))
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(along[b], along[a]) })
	return order
}

func (j *spikeSlabJudge) fullModel() fullModel {
	n, p, noise := len(j.Y), j.Coefficients(), j.Prior.NoiseSD
	s := fullModel{Matrix: vec.NewMatrix(p, p+1), order: j.byRelevance()}
	// The data are scaled by a power of two, which rounds nothing, and each slab is one more row.
	_, exponent := math.Frexp(noise)
	unit := math.Ldexp(1, -max(exponent, -1000))
	noise *= unit
	reduced := newSquares(func(i int, x []float64) float64 {
		if i >= n {
			clear(x)
			x[i-n] = noise / j.Prior.SlabSD.At(s.order[i-n])
			return 0
		}
		for k, c := range s.order {
			x[k] = unit * j.X[i][c]
		}
		return unit * j.Y[i]
	}, n+p, p, 0)
	s.misfit = reduced.rest / noise / noise
	for i := range p {
		r, row := reduced.r.Row(i), s.Row(i)
		for k, c := range s.order {
			row[k] = r[k] * j.Prior.SlabSD.At(c) / noise
		}
		row[p] = -residual(-reduced.c[i], r, reduced.anchor) / noise
	}
	return s
}

// sensitivity is how far log Z moves, to first order, if each column of R moves by its own
// norm: through the determinant and through the residuals.
func (s fullModel) sensitivity(result subsets.Result) float64 {
	if s.Rows == 0 {
		return 0
	}
	norms, size, prior := newLinearMap(s.Matrix).norms, 0.0, 0.0
	for k, mean := range result.Mean {
		rms := math.Hypot(mean, result.SD[k])
		size, prior = size+norms[k]*rms, prior+rms*rms
	}
	return size * math.Sqrt(1+s.misfit+prior+2*math.Abs(result.LogWeight))
}

// matchedSpikeSlab has the inclusion, the mean and the variance of the k-th coefficient.
func matchedSpikeSlab(result subsets.Result, k int, slab float64, s fullModel) dist.SpikeSlab {
	inclusion := result.Inclusion[k]
	if inclusion < 0x1p-900 { // The moments have underflowed, and the slab is of no consequence.
		return dist.SpikeSlab{Inclusion: inclusion, SD: slab}
	}
	mean := result.Mean[k] / inclusion
	variance := result.SD[k]*result.SD[k]/inclusion - (1-inclusion)*mean*mean
	// No submodel is surer of a coefficient than the one that holds it alone, whatever the
	// subtraction has lost.
	precision := 0.0
	for i := range k + 1 {
		precision += s.At(i, k) * s.At(i, k)
	}
	return dist.SpikeSlab{Inclusion: inclusion, Mean: slab * mean, SD: slab * math.Sqrt(max(variance, 1/precision))}
}
