// Package check validates the values of problems and distributions. Its errors carry the
// path to the value, in the notation of the JSON file: prior.sd[2].
package check

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/vibench/vibench/internal/special"
)

// Error is a fault in one value.
type Error struct {
	Path  string
	Cause string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Cause
	}
	return e.Path + ": " + e.Cause
}

// Errorf reports a fault at path.
func Errorf(path, format string, args ...any) error {
	return &Error{path, fmt.Sprintf(format, args...)}
}

// Index is the path of an element.
func Index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// Under moves an error's path below parent. It returns nil for nil.
func Under(parent string, err error) error {
	if err == nil {
		return nil
	}
	var inner *Error
	if !errors.As(err, &inner) {
		return &Error{parent, err.Error()}
	}
	if parent == "" || inner.Path == "" || strings.HasPrefix(inner.Path, "[") {
		return &Error{parent + inner.Path, inner.Cause}
	}
	return &Error{parent + "." + inner.Path, inner.Cause}
}

// First returns the first error that is not nil.
func First(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Rule checks one number.
type Rule func(path string, v float64) error

// Finite refuses NaN and the infinities.
func Finite(path string, v float64) error {
	if !special.Finite(v) {
		return Errorf(path, "must be finite, got %v", v)
	}
	return nil
}

// Positive wants a finite number above zero.
func Positive(path string, v float64) error {
	if !(v > 0) {
		return Errorf(path, "must be positive, got %v", v)
	}
	return Finite(path, v)
}

// NonNegative wants a finite number of at least zero.
func NonNegative(path string, v float64) error {
	if !(v >= 0) {
		return Errorf(path, "must not be negative, got %v", v)
	}
	return Finite(path, v)
}

// Probability wants a number in [0, 1].
func Probability(path string, v float64) error {
	if !(v >= 0 && v <= 1) {
		return Errorf(path, "must be between 0 and 1, got %v", v)
	}
	return nil
}

// Count wants a whole number of at least zero.
func Count(path string, v float64) error {
	if v != math.Floor(v) {
		return Errorf(path, "must be a whole number, got %v", v)
	}
	return NonNegative(path, v)
}

// Between wants an integer in [lo, hi].
func Between(path string, v, lo, hi int) error {
	if v < lo || v > hi {
		return Errorf(path, "must be between %d and %d, got %d", lo, hi, v)
	}
	return nil
}

// Each applies a rule to every element.
func Each(path string, values []float64, rule Rule) error {
	for i, v := range values {
		if err := rule("", v); err != nil {
			return Under(Index(path, i), err)
		}
	}
	return nil
}

// Length wants as many values as something else has; reason names that other thing.
func Length(path string, got, want int, reason string) error {
	if got != want {
		return Errorf(path, "has %d values, want %d (%s)", got, want, reason)
	}
	return nil
}

// NotEmpty wants at least one value.
func NotEmpty(path string, length int) error {
	if length == 0 {
		return Errorf(path, "must not be empty")
	}
	return nil
}
