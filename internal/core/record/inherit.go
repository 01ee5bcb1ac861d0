package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// A destination that has no history may still have had runs: under another path, or into its subdirectories.

// inheritance is what those runs have left.
type inheritance struct {
	history history
	renamed files   // those of the same directory under its earlier path
	parts   []files // those whose runs are in history now
}

// wholeKey stands for a sync from a source to a destination.
func wholeKey(machine, sourcePath uint64, dest string) uint64 {
	return xxh3.HashString(fmt.Sprint(machine, sourcePath, " ", dest))
}

// wholesOf returns the keys of the larger syncs of which this one would be a part.
func wholesOf(s *Subject) (keys []uint64) {
	for dir, above := range s.enclosingPairs {
		keys = append(keys, wholeKey(s.Source.Tree.Machine, above.Path, dir))
	}
	return keys
}

// inherit reads every record, so it is for a first run only.
func inherit(s *Subject) (found inheritance) {
	dir := existingDir(s.IsInTrees)
	if dir == "" || fsx.IsEmpty(unix.AT_FDCWD, s.Dest) {
		return found
	}
	var parts []files
	var latest meta.Time
	root := operand.Identify(fsx.Path(s.Dest))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		data, _ := os.ReadFile(path)
		r := decode(data)
		_, isInside := fsx.Within(s.Dest, string(r.Dest))
		switch {
		case len(r.Dest) == 0, string(r.Dest) == s.Dest:
		case root.Born != meta.Time{} && r.isOf(root) && r.Start.Compare(latest) > 0:
			found.renamed, latest = filesBeside(file(path)), r.Start
		case isInside && r.isOf(operand.Identify(fsx.Path(string(r.Dest)))):
			parts = append(parts, filesBeside(file(path)))
		}
	}
	found.history = readHistory(found.renamed)
	found.history.Views = nil
	for _, part := range parts {
		h := readHistory(part)
		if slices.ContainsFunc(append([]Tree{s.Source.Tree}, s.laterTrees()...), func(tree Tree) bool {
			return found.history.absorb(h, wholeKey(tree.Machine, tree.Path, s.Dest), tree)
		}) {
			found.parts = append(found.parts, part)
		}
	}
	return found
}

// absorb takes in the history of a subdirectory, if that was synced from the same subdirectory of source.
func (h *history) absorb(part history, key uint64, source Tree) bool {
	isPart := func(f feeder) bool { return slices.Contains(f.Wholes, key) }
	if !slices.ContainsFunc(part.Sources, isPart) {
		return false
	}
	if h.Since == 0 || part.Since < h.Since {
		h.Since = part.Since
	}
	h.Copied, h.Standing = h.Copied.With(mostCopied, part.Copied...), append(h.Standing, part.Standing...)
	for _, f := range part.Sources {
		if isPart(f) {
			f.Tree = source
		}
		i := h.find(f.Tree)
		if i < 0 {
			h.Sources = append(h.Sources, f)
			continue
		}
		own := &h.Sources[i]
		if own.Runs = own.Runs.With(mostRuns, f.Runs...); own.Running == 0 || f.Running != 0 && f.Running < own.Running {
			own.Running = f.Running
		}
	}
	return true
}

// handOver has later runs of the parts share the history of the whole.
func (found *inheritance) handOver() {
	for _, part := range found.parts {
		part.update(func(h *history) { *h = history{Views: h.Views, Carried: h.Carried, Disks: h.Disks} })
	}
}
