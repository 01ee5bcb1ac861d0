// Package release names the source from which this program was built.
package release

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// packaged is set by the linker in packaged builds.
var packaged string

// Name is for people: a release such as "1.2.0", or else what Go calls the commit, or else "devel".
func Name() string {
	if info, ok := debug.ReadBuildInfo(); ok && packaged == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return cmp.Or(packaged, "devel")
}

// build is as fixed as packaged is, once main has begun. A test binary has no source.
var build = func() string { return "test" }

// SetSource is called by main before anything else, since only the top package can embed the others.
func SetSource(source fs.FS) { build = sync.OnceValue(func() string { return hashOf(source) }) }

// Build is the same in two binaries if they were made from the same code, for any processor. It is one plain word.
func Build() string { return build() }

// hashOf leaves out tests and stray files. An embedded tree cannot fail to be read.
func hashOf(source fs.FS) string {
	hash, buffer := xxh3.New(), make([]byte, 32<<10) // ReadFile would copy each file to fresh memory
	_ = fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, _ error) error {
		if name == "go.mod" || path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
			file, _ := source.Open(name)
			defer file.Close()
			length, _ := io.CopyBuffer(hash, file, buffer)
			_, _ = fmt.Fprintln(hash, name, length)
		}
		return nil
	})
	return fmt.Sprintf("%016x", hash.Sum64())
}
