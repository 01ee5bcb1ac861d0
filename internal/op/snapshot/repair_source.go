package snapshot

import (
	"errors"
	"io/fs"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/content/index"
	"ringsync/internal/content/patch"
	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// openSource is for a look at the source outside a job.
func openSource(env *job.Env) (_ source.Source, done func(), err error) {
	if env.Far != nil {
		return env.Far.Source, func() {}, nil
	}
	plain := func(func(int)) (engine.Engine, error) { return engine.Open("rw", engine.Options{}) }
	local, err := source.Open(source.Options{Root: env.Pair.SrcDir, Select: env.Select, Hash: digest.Comparison, Transfer: source.Transfer{OpenEngine: plain}})
	if err != nil {
		return nil, nil, err
	}
	return local, local.Close, nil
}

// hunter walks the source for content that a repair wants. It hashes each file
// that has the size of a wanted one, and either its path or its mtime, so it finds renamed files too.
type hunter struct {
	*repair
	from      source.Reader
	likely    map[likeness][]index.Sum
	hasFailed bool
}

// likeness has either a path or an mtime.
type likeness struct {
	size  int64
	path  string
	mtime meta.Time
}

type sourceDir string

func (d sourceDir) Path() string { return string(d) }

// mendFromSource reports whether it could try each likely file.
func (r *repair) mendFromSource() bool {
	pass, err := r.source.Walk()
	if err != nil {
		r.log.Fail(err)
		return false
	}
	defer pass.Close()
	h := &hunter{repair: r, from: pass.NewReader(r.ctx, nil), likely: map[likeness][]index.Sum{}}
	for sum, faults := range r.wanted {
		for _, f := range faults {
			for _, like := range []likeness{{size: f.want.Size, path: f.want.Path}, {size: f.want.Size, mtime: f.want.Mtime}} {
				h.likely[like] = append(h.likely[like], sum)
			}
		}
	}
	h.from.Visit(h)
	if err := h.from.Close(); err != nil {
		r.log.Fail(err)
		return false
	}
	return !h.hasFailed && r.ctx.Err() == nil
}

func (h *hunter) Enter(listing *source.Listing, _ source.Dir) source.Dir {
	if len(h.wanted) == 0 {
		return nil
	}
	return sourceDir(listing.Path)
}

func (h *hunter) isLikely(like likeness) bool {
	for sums := h.likely[like]; len(sums) > 0; sums = sums[1:] {
		if h.likely[like] = sums; h.wanted[sums[0]] != nil {
			return true
		}
	}
	return false
}

func (h *hunter) Visit(entry source.Entry, st *meta.Stat) {
	path := fsx.Join(entry.Dir.Path(), entry.Name)
	request := &source.Request{Entry: entry, Inode: plan.Inode{Stat: *st}}
	var err error
	switch {
	case st.Type() == meta.Symlink && h.isLikely(likeness{path: path}):
		if request.Want = plan.LinkTarget; h.await(h.from.Learn, request) == nil {
			h.offerLink(request.Inode.LinkTarget)
		}
	case st.IsFile() && (h.isLikely(likeness{size: st.Size, path: path}) || h.isLikely(likeness{size: st.Size, mtime: st.Mtime})):
		request.Want = plan.Sum
		if err = h.await(h.from.Learn, request); err == nil && h.wanted[shorten(request.Inode.Sum)] != nil {
			err = h.fetch(request)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.hasFailed = true
		h.log.Fail(problem.Entry("copy", h.source.Spell(0, path), err))
	}
}

func (h *hunter) await(ask func(*source.Request), request *source.Request) error {
	isDone := false
	request.Result, request.Done = source.Result{}, func() { isDone = true }
	for ask(request); !isDone; {
		h.from.Drain()
	}
	return errors.Join(request.Result.Err, request.Result.TargetErr)
}

func (h *hunter) fetch(request *source.Request) error {
	sum := shorten(request.Inode.Sum)
	for {
		fd, err := h.store.createNameless()
		if err != nil {
			return err
		}
		request.Want, request.Target = 0, plainTarget(fd)
		if err = h.await(h.from.Fetch, request); err == nil {
			h.offer(sum, fd)
		}
		if fsx.Close(fd); !errors.Is(err, source.ErrAgain) {
			return err
		}
	}
}

// What cannot be listed matters only if something stays unmended, which is reported.
func (*hunter) Fail(*fs.PathError, int) {}
func (*hunter) Visited(source.Dir)      {}
func (*hunter) Leave(source.Dir)        {}
func (*hunter) Idle()                   {}
func (*hunter) Resume()                 {}
func (*hunter) WantsToLeave() bool      { return false }

// plainTarget is an empty file that takes every byte as it comes.
type plainTarget int

func (t plainTarget) Create() (int, uint64, error) {
	st, err := fsx.FD(int(t)).Describe()
	return int(t), st.ID.Dev, err
}

func (t plainTarget) SetSize(size int64) error { return fsx.File(t).Truncate(size) }
func (plainTarget) WantsBytes() bool           { return true }
func (plainTarget) Holds() int64               { return 0 }
func (plainTarget) MayClone() bool             { return false }
func (plainTarget) Clone()                     {}
func (plainTarget) HasBasis() bool             { return false }
func (plainTarget) OpenBasis() patch.Basis     { return patch.Basis{} }
func (plainTarget) WillBeFlushed() bool        { return false }
func (plainTarget) SuitsDirect() bool          { return false }
func (plainTarget) BypassCache() int           { return 0 }
func (plainTarget) Reserve(_, _ int64) error   { return nil }
