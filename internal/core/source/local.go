package source

import (
	"context"
	"io/fs"
	"iter"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Options describe a source on this machine.
type Options struct {
	Root   string
	Select walk.Options
	// Top, if set, is the directory whose metadata stands for the root's.
	Top string
	// Xattrs says that listings come with the directory's extended attributes.
	Xattrs bool
	// Written, if set, reports whether the run writes to a real path. An entry
	// that a symlink leads there fails, or the walk could chase its own copy.
	Written func(realPath string) bool

	// Hash is the algorithm of each Sum.
	Hash digest.Algorithm
	// FromDevice makes hashes of what is stored, instead of what is cached.
	FromDevice bool

	// ReadOnce is set if other runs are reading the same source.
	ReadOnce *ReadOnce

	Transfer Transfer
}

// Transfer says how bytes are moved.
type Transfer struct {
	// OpenEngine starts one reader's engine, which must tell pace of each chunk.
	OpenEngine func(pace func(bytes int)) (engine.Engine, error)
	// Pace, if set, is told of each piece before it is copied, and may sleep.
	Pace   func(bytes int)
	Direct bool
	// Clone lets a file start as a reflink of its old copy, unless it can be one of its source.
	Clone     bool
	MakeHoles bool // of blocks of zeros too
	// AcceptChanges copies a file that is being written at the length first seen.
	AcceptChanges bool
}

// Local is a Source on this machine.
type Local struct {
	opts Options
	root int
	top  *plan.Inode
	held []heldMount

	modeless fsx.Modeless
}

// Open opens the source. It reads Top now, since making the destination may change that.
func Open(opts Options) (*Local, error) {
	root, err := fsx.OpenRoot(opts.Root)
	if err != nil {
		return nil, &fs.PathError{Op: "open source", Path: opts.Root, Err: err}
	}
	l := &Local{opts: opts, root: root, held: holdMounts(opts.Select.Tops)}
	if opts.Top != "" {
		l.top = &plan.Inode{}
		if l.top.Stat, err = fsx.Path(opts.Top).Describe(); err == nil && opts.Xattrs {
			err = readXattrs(l.top, fsx.Path(opts.Top))
		}
	}
	if err != nil {
		l.Close()
		return nil, problem.Entry("open source", opts.Top, err)
	}
	return l, nil
}

// Close comes after that of every walk.
func (l *Local) Close() {
	fsx.Close(l.root)
	for _, mount := range l.held {
		fsx.Close(mount.fd)
	}
}

// Spell returns a path as the user would write it.
func (l *Local) Spell(tree int, path string) string {
	if tops := l.opts.Select.Tops; tops != nil {
		return tops.Spell(path)
	}
	if tree > 0 {
		return fsx.Under(l.opts.Select.Merge[tree-1].Root, path)
	}
	return fsx.Under(l.opts.Root, path)
}

// Look returns the state of an entry of the first tree.
func (l *Local) Look(path string) (meta.Stat, error) {
	if path == "." && l.top != nil {
		return l.top.Stat, nil
	}
	above, name := operand.Split(path)
	// Operands are followed as they are spelled. No other path leads through a symlink.
	follow := l.opts.Select.FollowLinks || l.opts.Select.List != nil && l.opts.Select.List.Operands
	var st meta.Stat
	dir, err := l.openDir(path, above, follow)
	if err == nil {
		defer fsx.Close(dir)
		st, err = fsx.At(dir, name).Describe()
	}
	if err == nil && l.opts.Select.Follows(dir, above, name) {
		if target, err := (fsx.Ref{FD: dir, Name: name, Follow: true}).Describe(); err == nil {
			st = target
		}
	}
	rules := walk.Options{Filter: l.opts.Select.Filter}
	if err == unix.ENOTDIR || err == unix.ELOOP || err == nil && path != "." && !rules.Selects(path, st.IsDir()) {
		err = unix.ENOENT
	}
	return st, err
}

// openDir opens a directory on the way to path, for *at calls.
func (l *Local) openDir(path, dir string, follow bool) (int, error) {
	tops := l.opts.Select.Tops
	if tops == nil || path == "." {
		return fsx.OpenLong(l.root, dir, unix.O_PATH, follow)
	}
	top, found := tops.Of(path)
	if !found {
		return -1, unix.ENOENT
	}
	start := tops.Dirs[top.Tree]
	if dir != "." {
		start, dir = tops.Split(dir)
	}
	from, err := fsx.OpenRoot(start)
	if err != nil {
		return -1, err
	}
	defer fsx.Close(from)
	return fsx.OpenLong(from, dir, unix.O_PATH, follow)
}

// AllNames is Names, with those that the rules leave out.
func (l *Local) AllNames(dir string) iter.Seq2[string, error] {
	tops, follow := l.opts.Select.Tops, l.opts.Select.FollowLinks
	if tops == nil {
		return fsx.Names(l.root, dir, follow)
	}
	return func(yield func(string, error) bool) {
		if dir == "." {
			_ = slices.ContainsFunc(tops.All(), func(top walk.Top) bool { return !yield(top.Name, nil) })
			return
		}
		fd, err := l.openDir(dir, dir, follow)
		if err != nil {
			yield("", err)
			return
		}
		defer fsx.Close(fd)
		fsx.Names(fd, ".", false)(yield)
	}
}

// Names yields the names in a directory of the first tree.
func (l *Local) Names(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range l.AllNames(dir) {
			if err == nil && l.opts.Select.Filter != nil {
				if _, err := l.Look(fsx.Join(dir, name)); err == unix.ENOENT {
					continue
				}
			}
			if !yield(name, err) {
				return
			}
		}
	}
}

// Walk starts one pass.
func (l *Local) Walk() (Walk, error) {
	walker, err := walk.New[visited](l.opts.Root, l.opts.Select)
	if err != nil {
		return nil, err
	}
	return &localWalk{local: l, walker: walker}, nil
}

type localWalk struct {
	local  *Local
	walker *walk.Walker[visited]
}

func (w *localWalk) Close() { _ = w.walker.Close() }

func (w *localWalk) NewReader(ctx context.Context, onCopy func(bytes int)) Reader {
	return w.newReader(ctx, onCopy)
}

func (w *localWalk) newReader(ctx context.Context, onCopy func(bytes int)) *reader {
	return &reader{
		ctx: ctx, local: w.local, walker: w.walker, onCopy: onCopy,
		kinds: fsx.Kinds{}, reopened: openDir{fd: -1}, opened: -1,
		hasher: digest.Reader{Hash: w.local.opts.Hash},
	}
}

// OpenAnyFile opens the first selected file that has content, for a trial of an
// engine. The size is 0 if there is none; otherwise the caller closes it.
func (l *Local) OpenAnyFile(ctx context.Context) (fd int, size int64) {
	search, found := context.WithCancel(ctx)
	defer found()
	_ = walk.Each(search, l.opts.Root, l.opts.Select, 1, func(path string, st *unix.Stat_t, _ error) { // the run reports what cannot be read
		if st == nil || !fsx.IsRegular(st) || st.Size == 0 || size > 0 {
			return
		}
		if opened, _, err := fsx.OpenContent(l.root, path, true); err == nil {
			fd, size = opened, st.Size
			found()
		}
	})
	return fd, size
}
