// Package version names the build.
package version

import "runtime/debug"

const module = "github.com/vibench/vibench"

// release is set by the linker in a release archive.
var release string

// String is the release, the module's version, or "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
