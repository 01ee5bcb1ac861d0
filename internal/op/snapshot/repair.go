package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/index"
	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

var (
	errNoCopy    = errors.New("neither the source nor any snapshot has it as it was recorded")
	errCutShort  = errors.New("the search for a good copy could not be finished; run the repair again")
	errNotOurs   = errors.New("it may be someone's only copy, so remove it yourself")
	errWrongCopy = errors.New("the new copy does not have the recorded hash")
)

// repair mends what a check has found. Each entry is made in the control directory, proved and
// flushed, and then takes each of its names in one step. So a power cut leaves each name as it was, or mended.
type repair struct {
	*check
	env    *job.Env
	source source.Source
	reader digest.Reader
	// wanted is the faults of files and symlinks for which no content has been found yet.
	wanted map[index.Sum][]*fault
}

// Repair checks, and mends what it can from other snapshots and from the source.
func Repair(ctx context.Context, req request.Request, env job.Env, tell func(Line)) (job.Result, Tally, error) {
	if env.Pair.IsFile() {
		return job.Result{}, Tally{}, errors.New("snapshot needs a directory as the source")
	}
	env.Pair.DstDir = findScope(env.Pair.DstDir, env.Within).dir
	site, err := job.Check(&req, &env) // which keeps the writes out of the source
	if err != nil {
		return job.Result{}, Tally{}, err
	}
	defer site.Close()
	src, done, err := openSource(&env)
	if err != nil {
		return job.Result{}, Tally{}, err
	}
	defer done()
	c, err := openCheck(ctx, &req, &env, tell, true)
	if err != nil {
		return job.Result{}, Tally{}, err
	}
	defer c.close()
	r := &repair{check: c, reader: newReader(), env: &env, source: src, wanted: map[index.Sum][]*fault{}}
	defer r.reader.Close()
	r.restoreDirs() // after a repair that was cut short
	c.compare()
	c.recordAll(true)
	if c.remember(); len(c.faults) > 0 && ctx.Err() == nil && r.mendAll() {
		c.remember()
	}
	return c.end(ctx)
}

// mendAll reports whether what it did is on the disk.
func (r *repair) mendAll() bool {
	slices.SortStableFunc(r.faults, func(a, b *fault) int { return index.Compare(a.want.Path, b.want.Path) })
	var dirs []*fault
	for _, f := range r.faults {
		switch {
		case f.want.Path == "":
		case f.kind == Added:
			f.cause = errNotOurs
		case f.want.Type == meta.Directory:
			dirs = append(dirs, f)
		case f.want.Type == meta.File || f.want.Type == meta.Symlink:
			r.wanted[f.want.Sum] = append(r.wanted[f.want.Sum], f)
			fallthrough
		default:
			f.cause = errNoCopy
		}
	}
	if err := r.noteDirs(); err != nil {
		r.log.Fail(err)
		r.giveUp()
		return false
	}
	for _, f := range dirs {
		r.settle([]*fault{f}, r.mendDir(f))
	}
	if r.mendFromSnapshots(); len(r.wanted) > 0 && (r.ctx.Err() != nil || !r.mendFromSource()) {
		r.giveUp()
	}
	return r.restoreDirs()
}

// giveUp keeps a search that was cut short from passing for proof that no copy exists.
func (r *repair) giveUp() {
	for _, faults := range r.wanted {
		r.settle(faults, errCutShort)
	}
}

func (r *repair) settle(faults []*fault, err error) {
	for _, f := range faults {
		f.mended, f.cause = err == nil, err
	}
}

func (r *repair) mendFromSnapshots() {
	faulty := map[place]bool{}
	for _, f := range r.faults {
		faulty[place{f.in, f.want.Path}] = true
		if f.want.Type == meta.Symlink {
			r.eachNamesake(f, func(ref fsx.Ref) bool {
				target, err := ref.Readlink()
				return err == nil && r.offerLink(target) && index.SumOfLink(target) == f.want.Sum
			})
		}
	}
	c := cursor{root: r.store.dir}
	defer c.close()
	for s, e := range r.filesWith(func(sum index.Sum) bool { return r.wanted[sum] != nil }) {
		ref, st, err := c.look(s.pathOf(e.Path))
		if err != nil || faulty[place{s, e.Path}] || r.rotten[st.ID] != nil {
			continue
		}
		if fd, _, err := fsx.OpenContent(ref.FD, ref.Name, false); err == nil {
			r.offer(e.Sum, fd)
			fsx.Close(fd)
		}
		if len(r.wanted) == 0 {
			return
		}
	}
}

// offer mends the files that want a hash, from a file that is said to have it. Names that shared an inode share the new one.
func (r *repair) offer(sum index.Sum, content int) {
	type version struct {
		path  string
		mtime meta.Time
	}
	inodes, groups := map[version]meta.ID{}, map[meta.ID][]*fault{}
	for _, f := range r.wanted[sum] {
		if f.inode != (meta.ID{}) {
			inodes[version{f.want.Path, f.want.Mtime}], groups[f.inode] = f.inode, append(groups[f.inode], f)
		}
	}
	for _, f := range r.wanted[sum] {
		if v := (version{f.want.Path, f.want.Mtime}); f.inode == (meta.ID{}) && f.want.Type == meta.File {
			inodes[v] = cmp.Or(inodes[v], meta.ID{Ino: uint64(len(groups) + 1)}) // of no device
			groups[inodes[v]] = append(groups[inodes[v]], f)
		}
	}
	for _, group := range groups {
		err := r.build(group[0], content)
		if errors.Is(err, errWrongCopy) || isRot(err) { // another may be right
			break
		}
		for _, f := range group {
			if err == nil {
				r.settle([]*fault{f}, r.link(f))
			} else {
				r.settle([]*fault{f}, err)
			}
		}
	}
	_ = r.staged().Unlink(false)
	r.dropTried(sum)
}

func (r *repair) dropTried(sum index.Sum) {
	if r.wanted[sum] = slices.DeleteFunc(r.wanted[sum], func(f *fault) bool { return f.cause != errNoCopy }); len(r.wanted[sum]) == 0 {
		delete(r.wanted, sum)
	}
}

// offerLink reports whether any symlink wanted the target.
func (r *repair) offerLink(target string) (wasWanted bool) {
	sum := index.SumOfLink(target)
	for _, f := range r.wanted[sum] {
		if f.want.Type != meta.Symlink {
			continue
		}
		wasWanted = true
		r.clearStage()
		err := os.NewSyscallError("symlink", fsx.Retry(func() error { return unix.Symlinkat(target, r.store.control, stagedName) }))
		if err == nil {
			err = cmp.Or(r.dress(r.staged(), f), flushDir(r.store.control))
		}
		if err == nil {
			err = r.rename(r.staged(), f)
		}
		r.settle([]*fault{f}, err)
	}
	r.dropTried(sum)
	return wasWanted
}

const stagedName = scratchName + "-mended"

func (r *repair) staged() fsx.Ref { return fsx.At(r.store.control, stagedName) }

func (r *repair) clearStage() {
	if r.staged().Unlink(false) == unix.EISDIR {
		_ = r.staged().Unlink(true) // if it stays, making the next one fails
	}
}

// build leaves the staged file as the fault wants it.
func (r *repair) build(f *fault, content int) error {
	r.clearStage()
	fd, err := r.store.createPrivate(stagedName)
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	defer fsx.Close(fd)
	for _, part := range fsx.DataExtents[fsx.Extent](content, f.want.Size, 1) {
		if _, err := io.Copy(io.NewOffsetWriter(fsx.File(fd), part.Offset), io.NewSectionReader(fsx.File(content), part.Offset, part.Length)); err != nil {
			return err
		}
	}
	if err := fsx.File(fd).Truncate(f.want.Size); err != nil {
		return err
	}
	if sum, _, err := r.reader.File(r.ctx, fd, true); err != nil || shorten(sum) != f.want.Sum {
		return cmp.Or(err, errWrongCopy)
	}
	return cmp.Or(r.dress(fsx.FD(fd), f), os.NewSyscallError("fsync", fsx.Fsync(fd)))
}

// link gives the staged file one more name.
func (r *repair) link(f *fault) error {
	name := fsx.At(r.store.control, scratchName+"-link")
	_ = name.Unlink(false) // if it stays, the link fails
	if err := r.staged().LinkTo(name); err != nil {
		return os.NewSyscallError("link", err)
	}
	defer name.Unlink(false) //nolint:errcheck // it is there only after a failure
	return r.rename(name, f)
}

func (r *repair) mendDir(f *fault) error {
	r.clearStage()
	defer r.clearStage()
	if err := r.staged().Mkdir(0o700); err != nil {
		return os.NewSyscallError("mkdir", err)
	}
	if err := r.dress(r.staged(), f); err != nil {
		return err
	}
	return r.rename(r.staged(), f)
}

// rename replaces only what was found damaged, and never a directory.
func (r *repair) rename(from fsx.Ref, f *fault) error {
	c := cursor{root: r.store.dir}
	defer c.close()
	to, err := c.at(f.path())
	if err != nil {
		return os.NewSyscallError("open", err)
	}
	if st, err := fsx.FD(to.FD).Stat(); err == nil && st.Mode&unix.S_IWUSR == 0 {
		_ = fsx.ChmodDir(to.FD, st.Mode&meta.Permissions|unix.S_IWUSR) // if it was needed, the rename fails
	}
	return os.NewSyscallError("rename", from.RenameTo(to, f.kind == Damaged))
}
