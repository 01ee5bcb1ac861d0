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
	table := readText("/proc/self/mountinfo")
	var mounts Mounts
	for line := range strings.Lines(table) {
		fields := strings.Split(line, " ")
		if dash := slices.Index(fields, "-"); dash >= 6 && dash+3 < len(fields) {
			mounts = append(mounts, Mount{fields[2], UnescapeMountField(fields[3]), UnescapeMountField(fields[4]), fields[dash+1], strings.TrimSpace(fields[dash+3])})
		}
	}
	return mounts
}

// UnescapeMountField reads a path as the mount table and /etc/fstab write it.
func UnescapeMountField(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(field)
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

// Spot is a place in a filesystem. It is the same in every mount namespace of one kernel.
type Spot struct{ Device, Path string }

// SpotOf returns that of a clean, absolute path. It has no device if the table is empty.
func (ms Mounts) SpotOf(path string) Spot {
	home := ms.Holding(path)
	rest, _ := Within(home.Point, path)
	return Spot{home.Device, filepath.Join(home.Root, rest)}
}

// Holds returns the path from the spot down to another, if there is one.
func (s Spot) Holds(other Spot) (path string, holds bool) {
	path, holds = Within(s.Path, other.Path)
	return path, holds && s.Device != "" && s.Device == other.Device
}

// Showing returns every path at which a mount shows the spot.
func (ms Mounts) Showing(spot Spot) (paths []string) {
	for _, m := range ms {
		if rest, ok := (Spot{m.Device, m.Root}).Holds(spot); ok {
			if path := filepath.Join(m.Point, rest); ms.Holding(path) == m && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Aliases returns every path at which bind mounts show path, itself first.
func (ms Mounts) Aliases(path string) []string {
	others := slices.DeleteFunc(ms.Showing(ms.SpotOf(path)), func(alias string) bool { return alias == path })
	return append([]string{path}, others...)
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
