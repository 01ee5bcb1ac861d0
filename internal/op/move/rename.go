package move

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/trail"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

func (s *Source) isOnMountOf(dest string) bool {
	place, err := operand.Locate(dest)
	if err != nil {
		return false
	}
	defer place.Close()
	to, err := fsx.FD(place.Base).Place()
	return err == nil && !slices.ContainsFunc(s.dirs, func(dir string) bool {
		from, err := fsx.Path(dir).Place()
		return err != nil || from != to
	})
}

// renameAndRemove has a sync make the directories, with all its checks, and renames the other
// entries into them. What cannot be renamed is compared or copied, as between two disks.
func (m *mover) renameAndRemove(ctx context.Context) error {
	req, env := m.req, m.env
	req.Policy.Skip = plan.Skipping{Symlinks: true, Devices: true, Specials: true, Sizes: &plan.SizeRange{Min: 1, Max: 0}}
	env.Sink.Meter = nil
	if safe, err := m.sync(ctx, req, env); !safe {
		return err
	}
	directories := m.arrived
	r := &renamer{mover: m, made: map[uint64]bool{}, taken: map[meta.ID]bool{}, mustCopy: map[meta.ID]bool{}}
	for _, dir := range directories {
		r.made[request.KeyOf(dir.at.String())] = true
	}
	r.copies = &fsx.Subdirs{Root: int(m.dest.Fd())}
	defer r.copies.Close()
	if err := r.renameAll(ctx); err != nil {
		return err
	}

	// The list stands in for the rules, whose own files may have gone by now.
	req, env, m.arrived = m.req, m.env, nil
	req.Write.Locking, req.Write.Guards, req.Policy.Keep.OmitDirTimes = request.AlreadyHeld, request.NoGuards, true
	env.Select.List, env.Select.Filter, env.Spare = r.leftToCopy(), nil, nil
	if safe, err := m.sync(ctx, req, env); !safe {
		return err
	}
	m.arrived = append(m.arrived, directories...)
	m.removeArrived(ctx)
	return ctx.Err()
}

type renamer struct {
	*mover
	made     map[uint64]bool // the directories that the destination has, by the keys of their paths
	paths    trail.Follower
	left     []*trail.Path
	linked   []linkedName
	mustCopy map[meta.ID]bool // files of which some name cannot be renamed
	taken    map[meta.ID]bool // renamed by this run, so never to be replaced by a name that differs only in case

	dir      string
	from, to int
	names    map[string]bool // in the destination's directory; nil until they are needed
	found    meta.Stat       // the destination's directory, before anything entered it
}

func (r *renamer) renameAll(ctx context.Context) error {
	r.from, r.to = -1, -1
	defer r.leaveDir()
	isReported := r.summary.Failed > 0 // the sync has met the same
	err := walk.Each(ctx, r.pair.SrcDir, r.env.Select, 1, func(entry string, found *unix.Stat_t, err error) {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			if !isReported && !errors.Is(err, fs.ErrNotExist) {
				r.fail(problem.Entry(failure.Op, r.pair.Src(entry), failure.Err))
			}
			return
		}
		st := fsx.Portable(found)
		switch {
		case st.IsDir(), !r.req.Policy.Skip.Selects(&st), isReported && !r.made[request.KeyOf(path.Dir(entry))]:
		case st.Links > 1:
			r.noteLinked(entry, &st)
		default:
			r.renameOrLeave(entry, &st)
		}
	})
	for i := 0; i < len(r.linked) && err == nil; i, err = i+1, ctx.Err() {
		r.renameOrLeave(r.linked[i].at.String(), &r.linked[i].stat)
	}
	return err
}

func (r *renamer) renameOrLeave(entry string, st *meta.Stat) {
	if !r.mustCopy[st.ID] && !r.source.rules.has(entry) && r.rename(entry, st) == nil {
		r.noteGone(entry, st.Type(), st.Size, true)
	} else {
		r.left = append(r.left, r.paths.To(entry))
	}
}

// leftToCopy fails each entry whose name leads to one that has just been renamed.
func (r *renamer) leftToCopy() *walk.List {
	defer r.leaveDir()
	list := &walk.List{}
	for _, left := range r.left {
		entry := left.String()
		if len(r.taken) > 0 && r.enterDirOf(entry) == nil {
			if old, err := fsx.At(r.to, path.Base(entry)).Describe(); err == nil && r.taken[old.ID] {
				r.fail(problem.Entry("replace", r.pair.Dst(entry), problem.NameClash))
				continue
			}
		}
		_ = list.Add(entry) // a walk gives no bad path
	}
	return list
}

func (r *renamer) rename(entry string, st *meta.Stat) error {
	if err := r.enterDirOf(entry); err != nil {
		return err
	}
	from, to := fsx.At(r.from, path.Base(entry)), fsx.At(r.to, path.Base(r.pair.Counterpart(entry)))
	err := from.RenameTo(to, false)
	if err == unix.EEXIST && r.req.Move.Overwrite {
		// A rename between two names of one inode does nothing.
		if old, lookErr := to.Describe(); lookErr == nil && old.Type() == st.Type() && old.ID != st.ID && !r.taken[old.ID] && r.isSpelled(to.Name) {
			if err = flush(from, st); err == nil {
				err = from.RenameTo(to, true)
			}
			if err == nil {
				r.summary.Replaced++
			}
		}
	}
	if err == nil && r.req.Move.Overwrite {
		r.taken[st.ID] = true
	}
	return err
}

// isSpelled reports that the destination has this very name, and not only one that it takes for the same.
func (r *renamer) isSpelled(name string) bool {
	if r.names == nil {
		r.names = map[string]bool{}
		for found, err := range fsx.Names(r.to, ".", false) {
			r.names[found] = err == nil
		}
	}
	return r.names[name]
}

// flush keeps a power cut from leaving an empty file in place of a whole one.
func flush(file fsx.Ref, st *meta.Stat) error {
	if !st.IsFile() {
		return nil
	}
	fd, _, err := fsx.OpenContent(file.FD, file.Name, false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	return fsx.Fsync(fd)
}

func (r *renamer) enterDirOf(entry string) (err error) {
	dir := path.Dir(entry)
	top, _ := r.pair.Tops.Of(entry)
	if r.to >= 0 && r.dir == dir && r.source.tree == top.Tree {
		return nil
	}
	r.leaveDir()
	if err := r.source.enterTree(top.Tree); err != nil {
		return err
	}
	from, err := r.source.subdirs.Open(dir, unix.O_PATH)
	if err != nil {
		return err
	}
	r.from = from
	to, err := r.copies.Open(dir, unix.O_PATH)
	if err != nil {
		return err
	}
	if r.found, err = fsx.FD(to).Describe(); err != nil {
		fsx.Close(to)
		return err
	}
	r.dir, r.to = dir, to
	return nil
}

// leaveDir gives the destination's directory back the time of its source.
func (r *renamer) leaveDir() {
	if r.to >= 0 && !r.pair.IsFile() && (r.pair.Tops == nil || r.dir != ".") {
		_ = fsx.At(r.to, ".").SetTimes(fsx.Timespec(r.found.Atime), fsx.Timespec(r.found.Mtime)) // only its owner can, and the sync has said so
	}
	for _, fd := range []int{r.from, r.to} {
		if fd >= 0 {
			fsx.Close(fd)
		}
	}
	r.from, r.to, r.names = -1, -1, nil
}
