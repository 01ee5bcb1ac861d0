package fsx

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mount is one line of the mount table.
type Mount struct {
	Device string // major:minor
	Root   string // the directory of the filesystem that is shown
	Point  string // where it is shown
	Type   string
	// Options are the filesystem's own, separated by commas.
	Options string
}

// Mounts is the mount table, in the order of mounting.
type Mounts []Mount

// ReadMounts returns the table, which is empty without /proc.
func ReadMounts() Mounts {
	data, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var mounts Mounts
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(line, " ")
		if dash := slices.Index(fields, "-"); dash >= 6 && dash+3 < len(fields) {
			mounts = append(mounts, Mount{fields[2], unescape(fields[3]), unescape(fields[4]), fields[dash+1], strings.TrimSpace(fields[dash+3])})
		}
	}
	return mounts
}

// Holding returns the mount on which a clean, absolute path lies.
func (ms Mounts) Holding(path string) Mount {
	var best Mount
	for _, m := range ms {
		if _, ok := Within(m.Point, path); ok && len(m.Point) >= len(best.Point) {
			best = m
		}
	}
	return best
}

// Aliases returns every path at which bind mounts show path, itself first.
func (ms Mounts) Aliases(path string) []string {
	aliases := []string{path}
	home := ms.Holding(path)
	rest, _ := Within(home.Point, path)
	inFilesystem := filepath.Join(home.Root, rest)
	for _, m := range ms {
		if rest, ok := Within(m.Root, inFilesystem); ok && m.Device == home.Device {
			if alias := filepath.Join(m.Point, rest); ms.Holding(alias) == m && !slices.Contains(aliases, alias) {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}

// Below returns the mount points strictly below path.
func (ms Mounts) Below(path string) []string {
	var points []string
	for _, m := range ms {
		if rest, ok := Within(path, m.Point); ok && rest != "." {
			points = append(points, m.Point)
		}
	}
	return points
}

// MountOf returns the mount that fd lies on, which is zero without /proc.
func MountOf(fd int) Mount {
	path, err := os.Readlink(ProcPath(fd))
	if err != nil {
		return Mount{}
	}
	return ReadMounts().Holding(path)
}

// TypeOf names the filesystem that fd lies on as the mount table does.
func TypeOf(fd int) string { return MountOf(fd).Type }

// LostBelow returns one of the mounts below a path that is there no longer, if there is one.
func (ms Mounts) LostBelow(path string) string {
	before := ms.Below(path)
	if len(before) == 0 {
		return ""
	}
	now := ReadMounts().Below(path)
	if i := slices.IndexFunc(before, func(point string) bool { return !slices.Contains(now, point) }); i >= 0 {
		return before[i]
	}
	return ""
}
