package snapshot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

var errMounted = errors.New("something is mounted in it; unmount that, and the next run removes it")

// remove returns each snapshot's error. It marks them first, so that what a kill or a power cut leaves does not pass for a whole one.
func (s *store) remove(ctx context.Context, doomed []Snapshot, jobs int, meter *event.Meter) map[Snapshot]error {
	defer meter.Enter(event.Deleting)()
	errs, mounts := map[Snapshot]error{}, fsx.ReadMounts()
	for len(doomed) > 0 {
		var marked, noRoom []Snapshot
		for _, old := range doomed {
			switch errs[old] = cmp.Or(ctx.Err(), s.mark(ctx, old, mounts)); {
			case errs[old] == nil:
				marked = append(marked, old)
			case isFull(errs[old]):
				noRoom = append(noRoom, old)
			}
		}
		if len(marked) == 0 {
			break
		}
		s.removeMarked(ctx, marked, jobs, meter, errs)
		doomed = noRoom // for which there may be room now
	}
	return errs
}

func isFull(err error) bool { return problem.IsErrno(err, unix.ENOSPC, unix.EDQUOT) }

func (s *store) mark(ctx context.Context, old Snapshot, mounts fsx.Mounts) error {
	from, to := fsx.At(s.dir, old.Name()), fsx.At(s.dir, old.as(Removing).Name())
	isPoint, _ := from.IsMountPoint()
	if realPath, err := operand.Real(fsx.Under(s.path, old.Name())); isPoint || err == nil && len(mounts.Below(realPath)) > 0 {
		return s.failure("remove", old.Name(), errMounted)
	}
	if old.State == Removing || ctx.Err() != nil {
		return nil
	}
	err := from.RenameTo(to, false)
	if isFull(err) && fsx.At(s.control, old.id()+indexSuffix).Unlink(false) == nil { // the longer name may need a block
		_ = fsx.Syncfs(s.dir) // which hands out what was freed
		err = from.RenameTo(to, false)
	}
	return s.failure("rename", old.Name(), err)
}

func (s *store) removeMarked(ctx context.Context, marked []Snapshot, jobs int, meter *event.Meter, errs map[Snapshot]error) {
	const descriptorsPerJob = 2
	err := flushDir(s.dir)
	r := &remover{ctx: ctx, store: s, meter: meter, dirs: fsx.Subdirs{Root: s.dir}, helpers: make(chan struct{}, fsx.FitJobs(jobs, descriptorsPerJob)-1)}
	defer r.dirs.Close()
	if err == nil {
		r.home, err = fsx.FD(s.dir).Place()
	}
	for _, old := range marked {
		if err == nil {
			errs[old] = r.removeTree(old.as(Removing).Name())
		}
	}
	err = cmp.Or(err, flushDir(s.dir)) // before their records go
	for _, old := range marked {
		errs[old] = cmp.Or(errs[old], s.failure("remove", old.Name(), err))
	}
}

// remover deletes trees of any depth, a directory to a goroutine. It follows no symlink, enters no mount, and changes no file.
type remover struct {
	ctx     context.Context
	store   *store
	meter   *event.Meter
	dirs    fsx.Subdirs
	home    fsx.Place
	helpers chan struct{}
}

// removeTree takes a directory at the top.
func (r *remover) removeTree(name string) error {
	return r.removeDirs(".", []string{name})
}

// removeDirs removes all that it can, and returns one of its errors.
func (r *remover) removeDirs(parent string, names []string) error {
	var failure atomic.Pointer[error]
	var group sync.WaitGroup
	var next atomic.Int64
	work := func() bool {
		i := next.Add(1) - 1
		if i >= int64(len(names)) {
			return false
		}
		if err := r.removeDir(parent, names[i]); err != nil {
			failure.CompareAndSwap(nil, &err)
		}
		return true
	}
	for more := true; more; more = work() {
		for next.Load()+1 < int64(len(names)) && r.hire() {
			group.Go(func() {
				for work() {
				}
				<-r.helpers
			})
		}
	}
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *remover) hire() bool {
	select {
	case r.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

func (r *remover) removeDir(parent, name string) error {
	const tries = 3 // a listing may pass over names while others go
	path := fsx.Join(parent, name)
	for try := 1; ; try++ {
		subdirs, err := r.removeFiles(path)
		if err = cmp.Or(err, r.removeDirs(path, subdirs)); err != nil {
			return err
		}
		above, err := r.dirs.Open(parent, unix.O_PATH)
		if err == nil {
			err = fsx.At(above, name).Unlink(true)
			fsx.Close(above)
		}
		if err != unix.ENOTEMPTY || try == tries {
			return r.store.failure("remove", path, err)
		}
	}
}

// removeFiles leaves a directory with only its subdirectories, and returns their names.
func (r *remover) removeFiles(path string) (subdirs []string, first error) {
	const batchSize = 1 << 15
	fd, err := r.open(path)
	if err != nil {
		return nil, r.store.failure("open", path, err)
	}
	defer fsx.Close(fd)
	var files []fsx.Dirent
	unlink := func() {
		slices.SortFunc(files, func(a, b fsx.Dirent) int { return cmp.Compare(a.Order, b.Order) })
		for _, file := range files {
			if err := fsx.At(fd, file.Name).Unlink(false); err != nil && err != unix.ENOENT {
				first = cmp.Or(first, r.store.failure("remove", fsx.Join(path, file.Name), err))
			} else {
				r.meter.Remove()
			}
		}
		files = files[:0]
	}
	var buf [8 << 10]byte
	err = fsx.ReadDir(r.ctx, fd, buf[:], func(entry fsx.Dirent) {
		if entry.IsDir(fd, false) {
			subdirs = append(subdirs, entry.Name)
		} else if files = append(files, entry); len(files) == batchSize {
			unlink()
		}
	})
	unlink()
	return subdirs, cmp.Or(first, r.store.failure("list", path, err))
}

// open gives a directory the rights that emptying it needs. If that is refused, so is the next step.
func (r *remover) open(path string) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return -1, err
	}
	fd, err := r.dirs.Open(path, unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer fsx.Close(fd)
	if place, err := fsx.FD(fd).Place(); err != nil || place != r.home {
		return -1, cmp.Or(err, errMounted)
	}
	if st, err := fsx.FD(fd).Stat(); err == nil && st.Mode&0o700 != 0o700 {
		_ = fsx.ChmodDir(fd, 0o700)
	}
	return openSubdir(fd, ".")
}
