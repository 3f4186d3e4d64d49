package main

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/vibench/vibench/internal/progress"
)

// patience is how long a task runs before it gets a bar, and then how often that is redrawn.
const patience = 400 * time.Millisecond

// withProgress draws bars for long tasks if stderr is a terminal.
func withProgress(ctx context.Context, stderr io.Writer) context.Context {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return ctx
	}
	var newest atomic.Pointer[barTask]
	return progress.With(ctx, func(label string, total int64) progress.Task {
		t := &barTask{stderr: stderr, label: label, total: total, newest: &newest}
		t.outer = newest.Swap(t)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.timer = time.AfterFunc(patience, t.draw)
		return t
	})
}

// barTask counts cheaply and draws from a timer. Tasks nest, and only the innermost draws.
type barTask struct {
	stderr io.Writer
	label  string
	total  int64
	done   atomic.Int64
	newest *atomic.Pointer[barTask]
	outer  *barTask

	mu    sync.Mutex
	timer *time.Timer
	bar   *progressbar.ProgressBar
	ended bool
}

func (t *barTask) Add(units int64) { t.done.Add(units) }

func (t *barTask) draw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.timer.Reset(patience)
	if t.newest.Load() != t {
		return
	}
	if t.bar == nil {
		t.bar = progressbar.NewOptions64(t.total,
			progressbar.OptionSetWriter(t.stderr), progressbar.OptionSetDescription(t.label),
			progressbar.OptionClearOnFinish(), progressbar.OptionUseANSICodes(true), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = t.bar.Set64(t.done.Load()) // a bar that cannot be drawn is no reason to stop the work
}

func (t *barTask) Done() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	t.timer.Stop()
	t.newest.CompareAndSwap(t, t.outer)
	if t.bar != nil {
		_ = t.bar.Clear()
	}
}
