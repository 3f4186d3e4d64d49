package check

import "fmt"

// RecoverAs, when deferred, turns a panic in code on trial into an error.
func RecoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}
