package buildinfo

import (
	_ "embed"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// coming is the release that this source leads up to, or is.
//
//go:embed VERSION
var coming string

// stamped is set by scripts/release, through the linker.
var stamped string

// Version returns a semantic version: a release's, such as v0.1.0; else one that names the commit,
// such as v0.1.0-0.20260102150405-0123456789ab; or v0.1.0-dev if the build recorded no commit.
func Version() string {
	if stamped != "" {
		return stamped
	}
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return version(strings.TrimSpace(coming), recorded)
}

// version improves on what Go recorded, which is v0.0.0 until a repository has a tag.
func version(coming, recorded string) string {
	if commit, untagged := strings.CutPrefix(recorded, "v0.0.0-"); untagged {
		return coming + "-0." + commit
	}
	if recorded == "" || recorded == "(devel)" {
		return coming + "-dev"
	}
	return recorded
}

// Describe returns the version, with the rest that a report of a fault needs.
func Describe() string {
	return fmt.Sprintf("%s (%s, %s/%s, build %s)", Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, ID())
}
