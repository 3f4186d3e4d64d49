package smooth

import (
	"math"

	"github.com/vibench/vibench/internal/special"
	"github.com/vibench/vibench/model"
)

// Prior is the jet of the log prior of coefficient j.
func Prior(p model.Prior, j int, mean, sd float64) Jet {
	switch p.Type {
	case model.Normal:
		return LogNormal(p.SD.At(j), mean-p.Mean.At(j), sd)
	case model.StudentT:
		// As a function of β it is the likelihood of an observation at 0.
		t := model.Likelihood{Type: model.StudentT, DF: p.DF, Scale: p.Scale.At(j)}
		return observation(t, t.Bind([]float64{0}), 0, 0).Jet(mean, sd)
	}
	return Jet{}
}

// LogScalePrior is the jet of the log prior of u = log σ, Jacobian included.
func LogScalePrior(p model.ScalePrior, mean, sd float64) Jet {
	jacobian := Linear(1, mean, sd)
	switch p.Type {
	case model.HalfCauchy:
		return jacobian.Plus(function{At: p.AtLog, Centre: math.Log(p.Scale), Width: math.Pi / 2}.Jet(mean, sd))
	case model.HalfNormal:
		logScale := math.Log(p.Scale)
		return jacobian.Plus(Exponential(0.5, 2, mean-logScale, sd)).Plus(Jet{math.Ln2 - special.Log2Pi/2 - logScale})
	}
	return jacobian
}
