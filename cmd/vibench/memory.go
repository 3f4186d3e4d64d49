package main

import (
	"os"
	"runtime/debug"
)

// spareMemory makes the collector run sooner if an argument is a big file. Such a problem keeps
// hundreds of megabytes alive, which by default may double before any garbage is freed. Small
// problems would only pay for more collections, and a user's own GOGC stands.
func spareMemory(args []string) {
	const bigFile, growthPercent = 16 << 20, 40
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil && info.Size() >= bigFile && os.Getenv("GOGC") == "" {
			debug.SetGCPercent(growthPercent)
		}
	}
}
