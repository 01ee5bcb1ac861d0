package dest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Some destinations take different names for one. This file asks the
// destination which those are.

// matchFoldedNames fills in Clashes and Respelled, and drops the extras that a
// source name reaches under another spelling.
func (w *Writer) matchFoldedNames(d *Dir, src SourceNames, present map[string]bool, c *Contents) {
	c.Clashes = map[string]bool{}
	aliased := map[string]bool{} // not listed, yet found
	for name := range src.Selected() {
		if len(present) > 0 && !present[name] && d.reaches(name) {
			aliased[name] = true
		}
	}
	reached := w.resolveAliases(d, src, present, aliased, c)

	if len(c.Extras) > 0 {
		for name := range src.LeftOut(c.Extras) {
			if !present[name] && d.reaches(name) {
				reached[plan.FoldKey(name)] = true
			}
		}
		c.Extras = slices.DeleteFunc(c.Extras, func(name string) bool { return reached[plan.FoldKey(name)] })
	}
	for _, suspects := range findSuspects(src) {
		suspects = slices.DeleteFunc(suspects, func(name string) bool { return present[name] || aliased[name] })
		if len(suspects) > 1 {
			d.tryNames(suspects, c.Clashes)
		}
	}
}

func (d *Dir) reaches(name string) bool {
	_, err := fsx.At(d.fd, name).Stat()
	return err == nil
}

// wouldEatMoved reports a name that a move would overwrite though it reaches it only under another
// spelling. That may be the source's other file, which an earlier move has brought.
func (d *Dir) wouldEatMoved(name string) bool {
	existing := &d.tree.policy.Existing
	if !existing.KeepOtherTypes || existing.NoClobber {
		return false
	}
	st, err := fsx.At(d.fd, name).Describe()
	return err == nil && !st.IsDir()
}

// resolveAliases pairs each aliased source name with an entry that no source
// name spells exactly, and returns their keys. One that finds none has reached
// another name's entry.
func (w *Writer) resolveAliases(d *Dir, src SourceNames, present, aliased map[string]bool, c *Contents) (reached map[string]bool) {
	reached = map[string]bool{}
	if len(aliased) == 0 {
		return reached
	}
	// Another run may have made the name since the listing.
	_ = w.list(d.fd, func(name string) { present[name] = true })
	unclaimed := map[string][]string{}
	for name := range present {
		if key := plan.FoldKey(name); !src.IsSelected(name) {
			unclaimed[key] = append(unclaimed[key], name)
		}
	}
	c.Respelled = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(aliased)) {
		if present[name] {
			continue
		}
		key := plan.FoldKey(name)
		entries := unclaimed[key]
		c.Clashes[name], reached[key] = len(entries) == 0 || d.wouldEatMoved(name), true
		// Where only trailing dots differ, the filesystem would drop them again.
		if len(entries) == 1 && strings.TrimRight(name, ". ") == name && !src.IsLeftOut(entries[0]) {
			c.Respelled[name] = entries[0]
		}
		delete(unclaimed, key)
	}
	return reached
}

// findSuspects returns the sorted groups of source names that have one key.
func findSuspects(src SourceNames) map[uint64][]string {
	seen, groups := map[uint64]bool{}, map[uint64][]string{}
	for name := range src.Selected() {
		key := xxh3.HashString(plan.FoldKey(name))
		if seen[key] {
			groups[key] = nil
		}
		seen[key] = true
	}
	if len(groups) == 0 {
		return nil
	}
	for name := range src.Selected() {
		key := xxh3.HashString(plan.FoldKey(name))
		if group, ok := groups[key]; ok {
			groups[key] = append(group, name)
		}
	}
	for _, group := range groups {
		slices.Sort(group)
	}
	return groups
}

// tryNames makes the names in a scratch directory. Those that exist by then clash.
func (d *Dir) tryNames(names []string, clashes map[string]bool) {
	scratch, err := fsx.Ref{}, disk.ErrDry
	if d.state != WouldCreate {
		d.touch()
		scratch = d.tree.stager.Name(d.fd)
		err = d.tree.disk.MakeDir(scratch, 0o700)
	}
	if err == disk.ErrDry && (d.fs.FatLike || d.fs.Kind.IsSMB()) { // which are known to ignore case
		for i, name := range names {
			clashes[name] = slices.ContainsFunc(names[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) })
		}
	}
	if err != nil {
		return // publishing never replaces a name that it did not expect
	}
	defer func() { _ = d.tree.disk.RemoveTree(context.Background(), scratch) }() // failing that, the next run does
	dir, err := fsx.Open(scratch.FD, scratch.Name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return
	}
	defer fsx.Close(dir)
	for _, name := range names {
		fd, err := d.tree.disk.OpenToWrite(fsx.At(dir, name), unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600)
		clashes[name] = err == unix.EEXIST
		if err == nil {
			fsx.Close(fd)
		}
	}
}
