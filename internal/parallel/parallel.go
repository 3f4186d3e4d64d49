// Package parallel spreads work over GOMAXPROCS threads without changing its result:
// tasks are cut by the size of the job, never by the thread count, and callers combine
// the partial results in task order.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers bounds the worker index that For and Ranges pass for that many tasks.
func Workers(tasks int) int {
	return max(1, min(tasks, runtime.GOMAXPROCS(0)))
}

// For calls do for each task in [0, tasks). Calls with the same worker never overlap, so
// the worker index can select scratch space. A task's panic is raised in the caller.
func For(tasks int, do func(worker, task int)) {
	workers := Workers(tasks)
	if workers == 1 {
		for task := range tasks {
			do(0, task)
		}
		return
	}
	var (
		next    atomic.Int64
		failure atomic.Pointer[any]
		group   sync.WaitGroup
	)
	work := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				failure.CompareAndSwap(nil, &cause)
				next.Store(int64(tasks))
			}
		}()
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			do(worker, task)
		}
	}
	for worker := 1; worker < workers; worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
	if cause := failure.Load(); cause != nil {
		panic(*cause)
	}
}

// Chunks is the number of ranges of at most size that cover [0, n).
func Chunks(n, size int) int { return (n + size - 1) / size }

// Ranges calls do for consecutive ranges [lo, hi) of at most size that cover [0, n).
func Ranges(n, size int, do func(worker, chunk, lo, hi int)) {
	For(Chunks(n, size), func(worker, chunk int) {
		do(worker, chunk, chunk*size, min(n, (chunk+1)*size))
	})
}
