package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// List reports each selected entry as an action that has only a path, a state and a symlink's target.
func List(ctx context.Context, src source.Source, found *Found, sink event.Sink) (job.Result, error) {
	sink.Began(found.start())
	pass, err := src.Walk()
	if err != nil {
		return job.Result{}, err
	}
	defer pass.Close()
	l := &lister{source: src, reader: pass.NewReader(ctx, nil), withRoot: found.HasTop, log: event.NewLog(ctx, sink)}
	l.reader.Visit(l)
	err = l.reader.Close()
	summary := l.log.Close()
	summary.Failed += found.Failed
	return job.Result{Began: true, Summary: summary}, cmp.Or(ctx.Err(), err)
}

// lister is the visitor of a walk with one goroutine.
type lister struct {
	source   source.Source
	reader   source.Reader
	withRoot bool
	log      *event.Log
}

type listedDir string

func (d listedDir) Path() string              { return string(d) }
func (d listedDir) PathOf(name string) string { return fsx.Join(string(d), name) }

func (l *lister) add(dir listedDir, name string, inode *plan.Inode) {
	l.log.Count(func(s *event.Summary) { s.Found.Add(&inode.Stat) })
	l.log.Act(event.Action{Verb: event.Current, Type: inode.Stat.Type(), Source: inode.Stat, LinkTarget: inode.LinkTarget}, dir, name)
}

func (l *lister) Enter(listing *source.Listing, parent source.Dir) source.Dir {
	if parent != nil {
		l.add(parent.(listedDir), listing.Name, &listing.Inode)
	} else if l.withRoot {
		l.add(".", ".", &listing.Inode)
	}
	return listedDir(listing.Path)
}

func (l *lister) Visit(entry source.Entry, st *meta.Stat) {
	dir, req := entry.Dir.(listedDir), &source.Request{Entry: entry, Inode: plan.Inode{Stat: *st}}
	if st.Type() == meta.Symlink {
		req.Want = plan.LinkTarget
	}
	req.Done = func() {
		if err := req.Result.Err; err != nil {
			l.Fail(&fs.PathError{Op: "readlink", Path: dir.PathOf(entry.Name), Err: err}, entry.Tree)
		} else {
			l.add(dir, entry.Name, &req.Inode)
		}
	}
	l.reader.Learn(req)
}

func (l *lister) Fail(err *fs.PathError, tree int) {
	if !errors.Is(err, fs.ErrNotExist) { // what has vanished is rightly not listed
		l.log.Fail(problem.Entry(err.Op, l.source.Spell(tree, err.Path), err.Err))
	}
}

func (*lister) Visited(source.Dir) {}
func (*lister) Leave(source.Dir)   {}
func (*lister) Idle()              {}
func (*lister) Resume()            {}
func (*lister) WantsToLeave() bool { return false }
