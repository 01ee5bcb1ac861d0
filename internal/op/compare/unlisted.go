package compare

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// This file deals with the files that a manifest lacks.

// noteListed is given the path of each selected line.
func (c *manifestCheck) noteListed(path string) {
	c.listed[maphash.String(c.seed, path)] = struct{}{}
	for c.opts.Select.List != nil && path != "." { // a list may name the directories too
		if path = filepath.Dir(path); c.isListed(path + "/") {
			break
		}
		c.listed[maphash.String(c.seed, path+"/")] = struct{}{}
	}
}

// reportAskedFor fails each file that the user has asked for by name, and that has no hash.
func (c *manifestCheck) reportAskedFor(ctx context.Context, list io.Reader) {
	selects, self := c.opts.Select.Selector(c.dirs.Root), idOf(list)
	for asked := range c.opts.Select.List.Paths() {
		if ctx.Err() != nil {
			return
		}
		path, isDir := strings.CutSuffix(asked, "/")
		if c.isListed(path) || c.isListed(path+"/") {
			continue
		}
		if selected, err := selects(path, isDir); err == nil && !selected {
			continue
		}
		switch st, err := c.stat(path); {
		case err == unix.ENOENT, err == unix.ENOTDIR, err == unix.ELOOP:
			finding := missingFrom(&c.dirs, path)
			if finding.Detail == "" {
				finding.Detail = "the list names it, and the manifest lacks it too"
			}
			c.add(finding)
		case err != nil:
			c.fail("check", fsx.Under(c.dir, path), err)
		case fsx.IsRegular(&st) && fsx.IDOf(&st) != self && !c.opts.Strict: // which finds it extra
			c.fail("check", fsx.Under(c.dir, path), errors.New("the list names it, and the manifest lacks it"))
			c.noteListed(path)
		}
	}
}

func (c *manifestCheck) stat(path string) (unix.Stat_t, error) {
	dir, err := c.dirs.Open(filepath.Dir(path), unix.O_PATH)
	if err != nil {
		return unix.Stat_t{}, err
	}
	defer fsx.Close(dir)
	return fsx.Ref{FD: dir, Name: filepath.Base(path), Follow: c.opts.Select.FollowLinks}.Stat()
}

// idOf identifies a manifest that is a file. One that is kept in the tree cannot list itself.
func idOf(list io.Reader) fsx.ID {
	switch file := list.(type) {
	case interface{ Fd() uintptr }:
		if st, err := fsx.FD(int(file.Fd())).Stat(); err == nil {
			return fsx.IDOf(&st)
		}
	case interface{ ID() fsx.ID }:
		return file.ID()
	}
	return fsx.ID{}
}

// warnOfUnlisted is for the files in the directories that the user has asked for.
func (c *manifestCheck) warnOfUnlisted(ctx context.Context, list io.Reader) error {
	var unchecked atomic.Int64
	err := c.findUnlisted(ctx, list, func(string, int64) { unchecked.Add(1) }, func(_, _ string, _ error) {})
	if n := unchecked.Load(); n > 0 && err == nil {
		c.opts.warn(fmt.Sprintf("the manifest lacks %d of the files that the list selects, so those were not checked", n))
	}
	return err
}

// findUnlisted calls found, from any goroutine, for each selected regular file that the manifest lacks.
func (c *manifestCheck) findUnlisted(ctx context.Context, list io.Reader, found func(path string, size int64), fail func(op, path string, err error)) error {
	self := idOf(list)
	return walk.Each(ctx, c.opened, c.opts.Select, c.opts.jobs(), func(path string, st *unix.Stat_t, err error) {
		var failure *fs.PathError
		if errors.As(err, &failure) {
			fail(failure.Op, fsx.Under(c.dir, path), failure.Err)
		} else if fsx.IsRegular(st) && !c.isListed(path) && fsx.IDOf(st) != self && !c.isInLostAndFound(path) && !fsx.IsUnfinishedName(filepath.Base(path)) {
			found(path, st.Size)
		}
	})
}

func (c *manifestCheck) isListed(path string) bool {
	_, listed := c.listed[maphash.String(c.seed, path)]
	return listed
}

// isInLostAndFound reports a file that fsck put in its own directory.
func (c *manifestCheck) isInLostAndFound(path string) bool {
	const name = "lost+found"
	above, _, found := strings.Cut("./"+path, "/"+name+"/")
	if !found {
		return false
	}
	fd, err := c.dirs.Open(filepath.Clean(above), unix.O_PATH)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	return fsx.IsLostAndFound(fd, name)
}
