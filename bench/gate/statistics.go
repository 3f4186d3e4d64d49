package gate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/vibench/vibench/dist"
)

const (
	// Tolerance is in nats, and well above what a stopping rule or another processor's rounding
	// moves a result by; relativeTolerance is the same for the rounding of a huge ELBO.
	Tolerance         = 1e-6
	relativeTolerance = 1e-12
	// WorkTolerance is the ratio of work that counts as a change.
	WorkTolerance = 1.1
	// falseAlarmRate is shared out among all sampled rows (Bonferroni). It is half of the 1 in
	// 100 that is promised, because KL over seeds is not normal.
	falseAlarmRate = 0.005
	power          = 0.95
)

// change is the result of a test on losses, where a positive loss is for the worse.
type change struct {
	outcome          Outcome
	size, detectable float64
}

// A test weighs one loss a seed, of which anything up to the floor does not count.
type test func(losses []float64, floor float64) change

// exactly is for a deterministic method: any one seed past the floor counts.
func exactly(losses []float64, floor float64) change {
	switch worst, best := slices.Max(losses), slices.Min(losses); {
	case worst > floor:
		return change{Regressed, worst, floor}
	case best < -floor:
		return change{Improved, best, floor}
	}
	return change{Unchanged, 0, floor}
}

// pairedAt returns a one-sided paired t-test, at that level, of whether the mean loss is past
// the floor. While code uses its random numbers as before, pairing cancels the noise. When
// it does not, a loss is the difference of two like draws, and so is symmetric however skewed they are.
func pairedAt(level float64) test {
	return func(losses []float64, floor float64) change {
		n := float64(len(losses))
		if n < 2 {
			return exactly(losses, floor)
		}
		size, sd := stat.MeanStdDev(losses, nil)
		t := distuv.StudentsT{Sigma: 1, Nu: n - 1}
		standardError := sd / math.Sqrt(n)
		threshold := floor + t.Quantile(1-level)*standardError
		c := change{Unchanged, size, threshold + t.Quantile(power)*standardError}
		switch {
		case size > threshold:
			c.outcome = Regressed
		// A few seeds that go far wrong swell the spread as much as the mean, and so hide from
		// the t-test. If noise is to blame, losses are symmetric about 0; the sign test sees
		// when they are not.
		case signTest(losses, floor) < level:
			c.outcome = Regressed
		case size < -threshold:
			c.outcome = Improved
		}
		return c
	}
}

// signTest is the chance of so many losses past the floor, among all that are beyond it either
// way, if worse and better were equally likely.
func signTest(losses []float64, floor float64) float64 {
	var worse, moved float64
	for _, loss := range losses {
		if loss > floor {
			worse++
		}
		if math.Abs(loss) > floor {
			moved++
		}
	}
	if worse == 0 {
		return 1
	}
	return distuv.Binomial{N: moved, P: 0.5}.Survival(worse - 1)
}

// mean is unknown for no values.
func mean[T ~float64](values []T) dist.Number {
	var sum T
	for _, v := range values {
		sum += v
	}
	return dist.Number(float64(sum) / float64(len(values)))
}
