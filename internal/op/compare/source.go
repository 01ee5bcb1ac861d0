package compare

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"ringsync/internal/content/digest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// WithSource is Trees for a source that hashes its own files, and may be on
// another machine. root is the open pair.DstDir, which stays the caller's;
// O_PATH is enough. pair.SrcDir is never opened.
//
// For a single file, src and opts.Select must be narrowed to it already. For
// Strict, the listings must carry their xattrs. Cached applies only to the copy.
// A finding's Err may hold a problem.Code of the source, for the caller to word.
//
// If the source is visible on this machine, call CheckApart first. The source
// itself must refuse a followed symlink that leads into the copy.
func WithSource(ctx context.Context, src source.Source, pair operand.Pair, root int, opts Options, report func(Finding)) (Summary, error) {
	if len(opts.Select.Merge) > 0 {
		return Summary{}, errMerged
	}
	pass, err := src.Walk()
	if err != nil {
		return Summary{}, err
	}
	defer pass.Close()
	spell := func(path string) string { return src.Spell(0, path) }
	return newComparison(pair, spell, root, opts, report).run(ctx, 1, func(c *comparer) error {
		reader := pass.NewReader(ctx, nil)
		reader.Visit(&sourceVisitor{comparer: c, reader: reader})
		return reader.Close()
	})
}

// sourceVisitor is one goroutine's source.Visitor.
type sourceVisitor struct {
	*comparer
	reader source.Reader
}

func (v *sourceVisitor) Enter(listing *source.Listing, parent source.Dir) source.Dir {
	if listing.Coverage == source.OtherVolume && v.opts.Select.OneFileSystem {
		v.warnInTurn(text.Quote(v.spellSource(listing.Path)) + " is a subvolume or lies on another filesystem, so -x leaves out what it holds")
	}
	if listing.IsMarkedRoot() {
		v.warnOfMarkedRoot()
	}
	dir := &enteredDir{name: listing.Name, modeless: listing.Modeless}
	var outer copyDir
	if parent != nil {
		dir.parent = parent.(*enteredDir)
		outer = dir.parent.copied
	}
	var ok bool
	if dir.copied, ok = v.enter(listedDir{listing}, outer); !ok {
		return nil
	}
	return dir
}

func (v *sourceVisitor) Visit(entry source.Entry, st *meta.Stat) {
	request := source.Request{Entry: entry, Inode: plan.Inode{Stat: *st}}
	v.visit(&listedEntry{v.reader, request}, entry.Dir.(*enteredDir).copied)
}

func (v *sourceVisitor) Fail(err *fs.PathError, _ int) { v.failInWalk(err) }
func (*sourceVisitor) Visited(dir source.Dir)          { dir.(*enteredDir).copied.close() }
func (*sourceVisitor) Leave(source.Dir)                {}
func (*sourceVisitor) Idle()                           {}
func (*sourceVisitor) Resume()                         {}
func (*sourceVisitor) WantsToLeave() bool              { return false }

// enteredDir is a source.Dir. If each kept its whole path, a deep tree would need quadratic memory.
type enteredDir struct {
	parent   *enteredDir
	name     string
	copied   copyDir
	modeless bool
}

func (d *enteredDir) Path() string {
	if d.parent == nil {
		return "."
	}
	var names []string
	for ; d.parent != nil; d = d.parent {
		names = append(names, d.name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/")
}

// listedDir is a sourceDir known only by its listing.
type listedDir struct{ listing *source.Listing }

func (d listedDir) path() string                  { return d.listing.Path }
func (d listedDir) stat() *meta.Stat              { return &d.listing.Inode.Stat }
func (d listedDir) xattrs() ([]meta.Xattr, error) { return d.listing.Inode.Xattrs, nil }
func (d listedDir) isModeless() bool              { return d.listing.Modeless }
func (d listedDir) isSelected(name string) bool   { return d.listing.Entries.IsSelected(name) }
func (d listedDir) isLeftOut(name string) bool    { return d.listing.Entries.IsLeftOut(name) }

func (d listedDir) coverage() walk.Coverage {
	switch d.listing.Coverage {
	case source.Whole:
		return walk.Whole
	case source.Listed:
		return walk.Listed
	}
	return walk.MountPoint
}

// rules are those of a sync that deletes. Unless the listing brings them, they are read in the copy.
func (d listedDir) rules(outer walk.Filter, copyFD int) (walk.Filter, error) {
	if rules, ok := d.listing.Rules.(*ignore.Filter); ok {
		return rules, nil
	}
	if outer == nil {
		return nil, nil
	}
	return outer.In(copyFD, d.listing.Path)
}

// listedEntry is a sourceEntry whose facts come from a reader.
type listedEntry struct {
	reader  source.Reader
	request source.Request
}

// ask returns what waits for the fact.
func (e *listedEntry) ask(fact plan.Fact) (wait func() error) {
	done := false
	e.request.Want, e.request.Result, e.request.Done = fact, source.Result{}, func() { done = true }
	e.reader.Learn(&e.request)
	return func() error {
		for !done {
			e.reader.Drain()
		}
		return e.request.Result.Err
	}
}

func (e *listedEntry) learn(fact plan.Fact) error { return e.ask(fact)() }

func (e *listedEntry) name() string     { return e.request.Entry.Name }
func (e *listedEntry) path() string     { return fsx.Join(e.request.Entry.Dir.Path(), e.name()) }
func (e *listedEntry) stat() *meta.Stat { return &e.request.Inode.Stat }
func (e *listedEntry) isModeless() bool { return e.request.Entry.Dir.(*enteredDir).modeless }
func (*listedEntry) isMountPoint() bool { return false }
func (*listedEntry) leadsToCopy() bool  { return false }

func (e *listedEntry) xattrs() ([]meta.Xattr, error) {
	err := e.learn(plan.Xattrs)
	return e.request.Inode.Xattrs, err
}

func (e *listedEntry) linkTarget() (string, error) {
	err := e.learn(plan.LinkTarget)
	return e.request.Inode.LinkTarget, err
}

func (e *listedEntry) startSum() func() (digest.Sum, error) {
	wait := e.ask(plan.Sum)
	return func() (digest.Sum, error) {
		err := wait()
		return e.request.Inode.Sum, err
	}
}
