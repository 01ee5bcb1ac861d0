// Package release names the source from which this program was built.
package release

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// packaged is set by the linker in packaged builds.
var packaged string

// Name is a release such as "1.2.0", or else what Go calls the commit, or else "devel".
func Name() string {
	if info, ok := debug.ReadBuildInfo(); ok && packaged == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return cmp.Or(packaged, unknown)
}

const unknown = "devel"

// IsExact reports whether all builds with this name have the same source.
func IsExact(name string) bool { return name != unknown && !strings.HasSuffix(name, "dirty") }
