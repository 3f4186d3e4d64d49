package check

import "fmt"

// RecoverAs turns a panic in code on trial into an error. It must be deferred.
func RecoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}
