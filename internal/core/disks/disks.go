// Package disks finds the disks that belong at, above or inside a tree, and are not mounted.
// A bare mount point looks like any empty directory, so only /etc/fstab and the record of earlier runs can tell.
package disks

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/record"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Absent is a disk that belongs inside a tree.
type Absent struct {
	// Path leads from the tree to the mount point, and Point from the machine's root.
	Path, Point string
	// IsPromised says that the machine is set up to have it at all times.
	IsPromised bool
	// IsBare says that the mount point is empty, or missing.
	IsBare bool
}

// Survey is one run's look at the disks of this machine.
type Survey struct {
	// Gone is the mount points whose disks the user has given up.
	Gone []string
	// IsInTrees is as in record.Begin.
	IsInTrees func(realPath string) bool
	DryRun    bool
}

// claim is how firmly a disk is said to belong at a mount point.
type claim int

const (
	optional claim = iota + 1 // it counts only while the mount point is bare
	seen                      // an earlier run on this very tree had it
	promised
)

// Check refuses a tree, given by its real path, whose own disk is absent. It returns those that are absent inside
// it, and remembers those that are there.
func (s Survey) Check(tree string) (inside []Absent, refusal error) {
	mounts := fsx.ReadMounts()
	if len(mounts) == 0 { // there is no /proc
		return nil, nil
	}
	known := record.ReadDisks(s.IsInTrees)
	claims := claimsOn(tree, known, readFstab(mounts))
	home := mounts.Holding(tree)
	var gone []string
	for _, point := range slices.Sorted(maps.Keys(claims)) {
		path, isInside := fsx.Within(tree, point)
		_, isAbove := fsx.Within(point, tree)
		_, hasOwnDisk := fsx.Within(point, home.Point) // which may be one below that point
		if !isInside && !isAbove || isAbove && hasOwnDisk && home.Type != autofs || isMounted(mounts, point) {
			continue
		}
		st, err := fsx.Path(point).Describe()
		isMissing := errors.Is(err, fs.ErrNotExist)
		isBare := isMissing || fsx.IsEmpty(unix.AT_FDCWD, point)
		switch {
		case !isMissing && !st.IsDir(), claims[point] == optional && !isBare:
		case s.isGone(point):
			gone = append(gone, point)
		case !isAbove:
			inside = append(inside, Absent{path, point, claims[point] == promised && !isMissing, isBare})
		case refusal == nil:
			refusal = problem.At(problem.DiskAbsent, point)
		}
	}
	if !s.DryRun {
		known.Note(tree, disksOf(mounts, tree), gone)
	}
	return inside, refusal
}

func claimsOn(tree string, known *record.Disks, claims map[string]claim) map[string]claim {
	for _, disk := range known.List {
		switch point := string(disk.Point); {
		case disk.IsGone:
			delete(claims, point)
		case disk.WasSeenWith(tree):
			claims[point] = max(claims[point], seen)
		default:
			claims[point] = max(claims[point], optional)
		}
	}
	return claims
}

func (s Survey) isGone(point string) bool {
	return slices.ContainsFunc(s.Gone, func(spelled string) bool {
		resolved, _ := operand.Real(spelled)
		return resolved == point
	})
}

// isMounted takes an automounter's word, since that mounts the disk for the run, or fails it.
func isMounted(mounts fsx.Mounts, point string) bool {
	m := mounts.Holding(point)
	if m.Type != autofs {
		return m.Point == point
	}
	if _, err := fsx.At(unix.AT_FDCWD, point).Stat(); err == nil {
		return true
	}
	fd, err := fsx.OpenRoot(point) // some mount points are listed only once they have been opened
	if err == nil {
		fsx.Close(fd)
	}
	return err == nil
}

// disksOf returns the mount points of the disk that holds a tree, and of those inside it.
func disksOf(mounts fsx.Mounts, tree string) (points []string) {
	home := mounts.Holding(tree)
	for i, m := range mounts {
		if _, inside := fsx.Within(tree, m.Point); (inside || m == home) && isDisk(m.Point, m.Type) && !showsWhatItCovers(mounts[:i], m) {
			points = append(points, m.Point)
		}
	}
	return points
}

// showsWhatItCovers reports a directory that is mounted on itself or on one above it, as in a service's sandbox.
func showsWhatItCovers(earlier fsx.Mounts, m fsx.Mount) bool {
	if m.Root == "/" {
		return false
	}
	_, holds := earlier.SpotOf(m.Point).Holds(fsx.Spot{Device: m.Device, Path: m.Root})
	return holds
}

const autofs = "autofs"

// isDisk is false for the root, which cannot be absent, and for what comes and goes with programs and logins.
func isDisk(point, kind string) bool {
	_, isRuntime := fsx.Within("/run", point)
	return point != "/" && (kind != "tmpfs" || !isRuntime) && !slices.Contains([]string{
		autofs, "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "devtmpfs", "efivarfs", "fuse.gvfsd-fuse",
		"fuse.lxcfs", "fuse.portal", "fusectl", "hugetlbfs", "ignore", "mqueue", "nfsd", "nsfs", "overlay", "proc", "pstore",
		"rpc_pipefs", "securityfs", "selinuxfs", "squashfs", "swap", "sysfs", "tracefs",
	}, kind)
}
