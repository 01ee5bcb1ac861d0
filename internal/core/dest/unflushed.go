package dest

import (
	"maps"
	"slices"
	"sync"
	"time"

	"ringsync/internal/core/dest/flush"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// The committer sees to new content. This file sees to the rest: names, metadata, and what
// an earlier run may have left in the cache. Each is noted, and FlushAll puts it on the disk.

// unflushed is files, and under no name, directories. Past a few, their volume is flushed as a whole
// instead. Where that is not enough, a file is flushed at once and a directory when it is complete.
type unflushed struct {
	mu      sync.Mutex
	entries map[Entry]bool
}

func (d *Dir) noteUnflushed(name string) {
	u := &d.tree.unflushed
	if d.state == WouldCreate || !d.tree.flusher.Covers(d.fs) || d.fs.IsWhole() && d.fs.CanGoWhole() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.entries) >= flush.Few && d.fs.CanGoWhole() {
		d.fs.GoWhole()
	} else {
		u.entries[Entry{Dir: d, Name: name}] = true
	}
}

// flushWhole is for a change that no fsync of one entry can cover.
func (d *Dir) flushWhole() {
	if d.tree.flusher.Covers(d.fs) {
		d.fs.GoWhole()
	}
}

// noteInode follows a change to the inode of an entry, as opposed to its name.
func (d *Dir) noteInode(name string, isFile bool) {
	switch {
	case !d.fs.CanGoWhole(): // a server has it with the directory
	case isFile:
		d.noteUnflushed(name)
	default:
		d.flushWhole()
	}
}

// flushIfNoted comes when the directory is complete.
func (d *Dir) flushIfNoted() error {
	if !d.tree.flusher.Covers(d.fs) || d.fs.CanGoWhole() {
		return nil
	}
	u := &d.tree.unflushed
	u.mu.Lock()
	isNoted := u.entries[Entry{Dir: d}]
	delete(u.entries, Entry{Dir: d})
	u.mu.Unlock()
	if !isNoted || d.state == WouldCreate {
		return nil
	}
	d.fs.GoWhole() // so that the run ends with a flush, after its last change
	return d.With(d.tree.flushDirectory)
}

func (t *Tree) flushDirectory(fd int) error {
	return t.log.Step(event.FlushNames, "fsync", func() error { return flush.Directory(fd) })
}

// isKnownOnDisk reports an entry that has not changed since an earlier run flushed it.
func (d *Dir) isKnownOnDisk(ctime meta.Time) bool {
	if ctime.Nsec == 0 { // it may have been rounded down
		ctime.Sec++
	}
	onDisk, hasCtime := d.tree.cfg.OnDisk, !d.fs.FatLike && !d.fs.Kind.IsFUSE() && !d.fs.Kind.IsSMB()
	return onDisk != nil && hasCtime && onDisk(ctime)
}

// noteFound comes when a directory that was there has been opened.
func (d *Dir) noteFound() {
	switch f := &d.tree.flusher; {
	case !f.Covers(d.fs):
	case f.Everything:
		d.fs.GoWhole()
		d.noteUnflushed("")
	case d.isKnownOnDisk(d.found.Stat.Ctime):
	case d.fs.CanGoWhole() && !d.isKnownOnDisk(meta.Time{}): // nothing is, so each entry will be noted too
		d.noteUnflushed("")
	default: // what has been moved into it may look old
		d.fs.GoWhole()
	}
}

// FlushKept sees to it that an entry which this run did not write is on the disk by the end.
func (w *Writer) FlushKept(e Entry, st *meta.Stat) error {
	d, f := e.Dir, &w.tree.flusher
	switch {
	case !f.Covers(d.fs):
	case f.Everything:
		return w.flushUnlessWhole(e, st)
	case e.Reference > 0 || d.isKnownOnDisk(st.Ctime):
	case d.fs.CanGoWhole():
		d.noteInode(e.Name, st.IsFile())
	default: // no run gives a name there before an fsync, unless it was told not to
		d.fs.GoWhole()
	}
	return nil
}

// flushUnlessWhole flushes a file now, where the flush of its filesystem would not.
func (w *Writer) flushUnlessWhole(e Entry, st *meta.Stat) error {
	if fs := e.Dir.fs; !st.IsFile() || !w.tree.flusher.Covers(fs) || fs.CanGoWhole() {
		return nil
	}
	return w.with(e, func(ref fsx.Ref) error { return flush.Named(ref, e.Dir.fs, w.tree.disk) })
}

// PrepareToRename comes before a FlushAll, for a file that may be renamed after it. Its content must be on the disk
// before it replaces another, and an fsync of the directory that it has left could make only its loss durable.
func (e Entry) PrepareToRename() { e.Dir.flushWhole() }

// FlushAll makes all that has been done so far durable, even after a stop. It is called while no Writer is at work.
func (t *Tree) FlushAll() {
	t.AwaitCommits()
	if !t.flusher.On {
		return
	}
	defer t.log.Meter().Enter(event.Flushing)()
	start, entries := time.Now(), slices.Collect(maps.Keys(t.unflushed.entries))
	if len(entries) > 0 {
		t.lastChange = start
	}
	clear(t.unflushed.entries)
	t.flusher.Spread(len(entries), flush.LocalWidth, func(i int) { t.flushEntry(entries[i]) })
	for v := range t.volumes.All() {
		if v.IsWhole() {
			t.lastChange = start
			t.flusher.Check(t.places.Root.Path, t.log.Step(event.FlushNames, "syncfs", v.Sync))
		}
	}
}

// LastChange is a time after all changes and before the last flush, once the run has finished. It is zero if nothing was flushed.
func (t *Tree) LastChange() time.Time { return t.lastChange }

func (t *Tree) flushEntry(e Entry) {
	d := e.Dir
	if d.state == WouldCreate || d.fs.IsWhole() && d.fs.CanGoWhole() { // the first has been removed
		return
	}
	err := d.With(func(fd int) error {
		if e.Name == "" {
			return t.flushDirectory(fd)
		}
		return flush.Named(fsx.At(fd, e.Name), d.fs, t.disk)
	})
	if flush.CouldNotOpen(err) {
		d.fs.GoWhole()
	} else if err != nil {
		t.flusher.Check(d.Spell(e.Name), err)
	}
}
