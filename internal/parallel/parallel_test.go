package parallel

import (
	"runtime"
	"sync"
	"testing"
)

func TestEveryTaskRunsOnceAndAWorkerNeverOverlapsItself(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for tasks := range 200 {
				runs, busy := make([]int, tasks), make([]sync.Mutex, Workers(tasks))
				For(tasks, func(worker, task int) {
					if !busy[worker].TryLock() {
						t.Error("a worker overlaps itself")
						return
					}
					defer busy[worker].Unlock()
					var nested [2]int
					For(2, func(_, half int) { nested[half] = half })
					runs[task] += nested[1]
				})
				for task, n := range runs {
					if n != 1 {
						t.Errorf("task %d of %d ran %d times", task, tasks, n)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer func() {
		if cause := recover(); cause != "boom" {
			t.Errorf("recovered %v", cause)
		}
	}()
	For(100, func(_, task int) {
		if task == 50 {
			panic("boom")
		}
	})
}
