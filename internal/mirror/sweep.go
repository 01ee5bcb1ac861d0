package mirror

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/walk"
)

// deleteFirst makes room before anything is copied. It lists both trees to the
// end before it deletes, so that an unreadable part of the source can still stop it.
func (r *run) deleteFirst(b budget) error {
	walker, err := walk.New[*directory](r.pair.SrcDir, r.selection)
	if err != nil {
		return err
	}
	defer walker.Close()
	r.findsExtras = true
	r.inParallel(b, func(w *worker) { walker.Run(w.ctx, sweeper{w}) })
	r.findsExtras = false
	r.deletePostponed(b)
	return nil
}

// sweeper is a worker that only looks for extra entries. The pass that copies
// meets the same errors in the source, and reports them.
type sweeper struct{ *worker }

// Enter goes on where the destination has no such directory, for the errors.
func (s sweeper) Enter(src *walk.Dir, parent *directory) (*directory, bool) {
	d := &directory{name: ".", fd: s.destFD, users: 1, foreign: s.root.foreign}
	if parent != nil {
		d = &directory{parent: parent, name: src.Name}
		d.absent = parent.absent || parent.with(func(fd int) error {
			st, err := fsx.At(fd, d.name).Stat()
			if err == nil && !fsx.IsDir(&st) {
				return unix.ENOTDIR
			}
			return err
		}) != nil
		if s.leadsIntoDest(src) || s.sources.hasEntry(parent, d.name) || parent.clashes[d.name] {
			s.sourceUnread.Store(true)
			return nil, false
		}
	}
	have, err := s.adopt(d)
	if err != nil {
		return nil, false
	}
	d.want = meta.Meta{Mode: have.Mode, Atime: have.Atime, Mtime: have.Mtime, Ignored: ^meta.Mode}
	if d.sealed != 0 {
		d.want.Mode = d.sealed
	}
	if s.opts.Delete.When == During && s.opts.keeps(meta.Mtime) && !s.opts.OmitDirTimes {
		d.want.Ignored &^= meta.Mtime
	}
	if d.hold(); parent != nil {
		parent.hold()
	}
	src.Lazy = true
	if err := s.examineEntries(src, d, true); err != nil {
		s.destFailed("list", d, "", err)
	}
	return d, true
}

func (sweeper) Visit(*walk.Entry, *directory) {}

func (s sweeper) Fail(err *fs.PathError, _ int) {
	if !errors.Is(err, fs.ErrNotExist) {
		s.sourceUnread.Store(true)
	}
}
