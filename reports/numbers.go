package reports

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/vibench/vibench/dist"
	"github.com/vibench/vibench/internal/special"
)

// blank is the cell of a figure that is unknown or does not apply.
const blank = "–"

// short has three significant digits, and at most seven characters if it is positive.
func short[T ~float64](value T) string {
	v := float64(value)
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return blank
	case math.IsInf(v, 0):
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(v)), "+")
	case v == 0:
		return "0"
	case size < 0.001:
		return scientific(v, 1)
	case size >= 99999.5:
		return scientific(v, 2)
	case size >= 99.95:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case size < 0.01:
		return strconv.FormatFloat(v, 'f', 4, 64)
	}
	return fmt.Sprintf("%#.3g", v)
}

func scientific(v float64, decimals int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', decimals, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return mantissa + "e" + strconv.Itoa(power)
}

// natsFloor is where a table stops showing digits of a KL or a gap: below it they are rounding and
// stopping rules.
const natsFloor = 1e-8

// nats is short for a KL, a gap or an error, with 0 for anything within the floor.
func nats(v dist.Number) string {
	if math.Abs(float64(v)) < natsFloor {
		return "0"
	}
	return short(v)
}

// long has ten significant digits.
func long[T ~float64](value T) string {
	if v := float64(value); special.Finite(v) {
		return strconv.FormatFloat(v, 'g', 10, 64)
	}
	return short(value)
}

// withError is "value ± error (kind)".
func withError(value, err dist.Number, kind dist.ErrorKind) string {
	if !value.Finite() || !err.Known() {
		return long(value)
	}
	if kind == dist.Rounding && math.Abs(float64(value)) < float64(err) {
		value = 0
	}
	size := "0"
	if err > 0 {
		size = strings.Replace(strconv.FormatFloat(float64(err), 'g', 1, 64), "e-0", "e-", 1)
	}
	return fmt.Sprintf("%s ± %s (%s)", long(value), size, strings.ReplaceAll(string(kind), "_", " "))
}

// duration has two or three significant digits. An infinite time is a miss.
func duration[T ~float64](value T) string {
	seconds := float64(value)
	scaled, unit := seconds, "s"
	switch {
	case math.IsNaN(seconds):
		return blank
	case math.IsInf(seconds, 1):
		return "miss"
	case seconds < 0.9995e-3:
		scaled, unit = seconds*1e6, "µs"
	case seconds < 0.9995:
		scaled, unit = seconds*1e3, "ms"
	}
	if scaled < 9.95 {
		return strconv.FormatFloat(scaled, 'f', 1, 64) + unit
	}
	return strconv.FormatFloat(scaled, 'f', 0, 64) + unit
}

func percent(v dist.Number) string {
	if !v.Known() {
		return blank
	}
	return fmt.Sprintf("%.0f%%", 100*v)
}
