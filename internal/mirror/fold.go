package mirror

import (
	"errors"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"ringsync/internal/fsx"
	"ringsync/walk"
)

// Some destinations take different names for one: by case, by Unicode form, or
// by trailing dots. foldKey only finds suspects. The destination decides.

var errClash = errors.New("the destination takes this name for that of another entry (it may ignore case); rename one of them")

func foldKey(name string) string {
	name = strings.TrimRight(name, ". ")
	if !strings.ContainsFunc(name, func(r rune) bool { return r > 127 }) {
		return strings.ToLower(name)
	}
	return cases.Fold().String(norm.NFD.String(strings.ToUpper(name)))
}

// clashes fails a source name that would land on another's entry.
func (w *worker) clashes(d *directory, name string) bool {
	if d.clashes[name] {
		w.fail(fsx.PathError("create", w.pair.Dst(d.pathOf(name)), errClash))
	}
	return d.clashes[name]
}

// matchFoldedNames fills d.clashes, and returns the unmatched entries of the
// destination less those that a source name reaches under another spelling.
func (w *worker) matchFoldedNames(src *walk.Dir, d *directory, present map[string]bool, unmatched []string) []string {
	d.clashes = map[string]bool{}
	var aliased []string // not listed, yet found
	for name := range src.Names() {
		if len(present) > 0 && !present[name] {
			if _, err := fsx.At(d.fd, name).Stat(); err == nil {
				aliased = append(aliased, name)
			}
		}
	}
	reached := w.resolveAliases(src, d, present, aliased)

	if len(unmatched) > 0 && w.opts.Delete.Spare != nil {
		unmatched = spareExcluded(src, d, present, unmatched)
	}
	for _, suspects := range findSuspects(src) {
		suspects = slices.DeleteFunc(suspects, func(name string) bool { return present[name] || slices.Contains(aliased, name) })
		if len(suspects) > 1 {
			w.tryNames(d, suspects)
		}
	}
	return slices.DeleteFunc(unmatched, func(name string) bool { return reached[name] })
}

// spareExcluded drops the entries that an excluded source name reaches.
func spareExcluded(src *walk.Dir, d *directory, present map[string]bool, unmatched []string) []string {
	excluded := map[string]bool{}
	anyName(src.FD, func(name string) bool {
		if !src.Has(name) && !present[name] {
			if _, err := fsx.At(d.fd, name).Stat(); err == nil {
				excluded[foldKey(name)] = true
			}
		}
		return false
	})
	return slices.DeleteFunc(unmatched, func(name string) bool { return excluded[foldKey(name)] })
}

// resolveAliases pairs each aliased source name with an entry that no source
// name spells exactly. One that finds none has reached another name's entry.
func (w *worker) resolveAliases(src *walk.Dir, d *directory, present map[string]bool, aliased []string) (reached map[string]bool) {
	if len(aliased) == 0 {
		return nil
	}
	// Another run may have made the name since the listing.
	_ = w.list(d.fd, func(entry fsx.Dirent) { present[entry.Name] = true })
	unclaimed := map[string][]string{}
	for name := range present {
		if !src.Has(name) {
			unclaimed[foldKey(name)] = append(unclaimed[foldKey(name)], name)
		}
	}
	reached = map[string]bool{}
	slices.Sort(aliased)
	for _, name := range aliased {
		if present[name] {
			continue
		}
		key := foldKey(name)
		d.clashes[name] = len(unclaimed[key]) == 0
		for _, entry := range unclaimed[key] {
			reached[entry] = true
		}
		delete(unclaimed, key)
	}
	return reached
}

// findSuspects returns the sorted groups of source names that share a key.
func findSuspects(src *walk.Dir) map[uint64][]string {
	seen, groups := map[uint64]bool{}, map[uint64][]string{}
	for name := range src.Names() {
		key := xxh3.HashString(foldKey(name))
		if seen[key] {
			groups[key] = nil
		}
		seen[key] = true
	}
	if len(groups) == 0 {
		return nil
	}
	for name := range src.Names() {
		key := xxh3.HashString(foldKey(name))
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
func (w *worker) tryNames(d *directory, names []string) {
	if w.opts.DryRun {
		for i, name := range names {
			d.clashes[name] = d.fs.fatLike && slices.ContainsFunc(names[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) })
		}
		return
	}
	d.touch()
	scratch := w.temps.name(d.fd)
	if scratch.Mkdir(0o700) != nil {
		return // publishing never replaces a name that it did not expect
	}
	defer removeScratchDirectory(scratch)
	dir, err := fsx.Open(scratch.FD, scratch.Name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return
	}
	defer fsx.Close(dir)
	for _, name := range names {
		fd, err := fsx.Open(dir, name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o600, false)
		if d.clashes[name] = err == unix.EEXIST; err == nil {
			fsx.Close(fd)
		}
	}
}
