// Package progress lets long computations say how far they are without knowing who listens.
package progress

import "context"

// Task is one computation under way. Its methods are safe for concurrent use.
type Task interface {
	Add(units int64)
	Done()
}

// Listener opens a Task of total units; a total of -1 is unknown.
type Listener func(label string, total int64) Task

type key struct{}

// With returns a context whose computations report to listener.
func With(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, key{}, listener)
}

// Start opens a task. Without a listener it does nothing.
func Start(ctx context.Context, label string, total int64) Task {
	if listener, ok := ctx.Value(key{}).(Listener); ok && listener != nil {
		return listener(label, total)
	}
	return silent{}
}

type silent struct{}

func (silent) Add(int64) {}
func (silent) Done()     {}
