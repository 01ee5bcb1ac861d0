package disk

import (
	"cmp"
	"context"
	"path"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/metadata"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Real returns the Disk that makes the system calls. Only SetMetadata and Probe need the policy.
func Real(policy *plan.Policy) Disk { return kernel{policy} }

type kernel struct{ policy *plan.Policy }

func (kernel) MakeDir(at fsx.Ref, mode uint32) error       { return at.Mkdir(mode) }
func (kernel) Link(from, to fsx.Ref) error                 { return from.LinkTo(to) }
func (kernel) Rename(from, to fsx.Ref, replace bool) error { return from.RenameTo(to, replace) }
func (kernel) Remove(at fsx.Ref, isDir bool) error         { return at.Unlink(isDir) }
func (kernel) SetMode(at fsx.Ref, mode uint32) error       { return at.Chmod(mode & meta.Permissions) }
func (kernel) Pretends() bool                              { return false }

func (kernel) OpenToWrite(at fsx.Ref, flags int, mode uint32) (int, error) {
	return fsx.Open(at.FD, at.Name, flags, mode, at.Follow)
}

func (kernel) Exchange(a, b fsx.Ref) error {
	return fsx.Retry(func() error { return unix.Renameat2(a.FD, a.Name, b.FD, b.Name, unix.RENAME_EXCHANGE) })
}

func (kernel) Redate(at fsx.Ref, atime, mtime meta.Time) error {
	return at.SetTimes(fsx.Timespec(atime), fsx.Timespec(mtime))
}

func (k kernel) SetMetadata(at fsx.Ref, want, have meta.Meta, keepsStat bool) (meta.Aspects, error) {
	return metadata.Apply(at, k.policy, want, have, keepsStat)
}

func (k kernel) Probe(scratch fsx.Ref, traits *plan.Traits) (uint32, error) {
	return metadata.Probe(scratch, k.policy.User, traits)
}

func (kernel) MakeSpecial(at fsx.Ref, like *plan.Inode) error {
	kind := like.Stat.Type()
	err := fsx.Retry(func() error {
		if kind == meta.Symlink {
			return unix.Symlinkat(like.LinkTarget, at.FD, at.Name)
		}
		return unix.Mknodat(at.FD, at.Name, uint32(kind)|0o600, int(like.Stat.Rdev))
	})
	switch {
	case err == unix.EPERM && kind.IsDevice():
		return problem.Because(problem.DeviceNeedsRoot, err)
	case fsx.IsUnsupported(err), err == unix.EINVAL, err == unix.EIO:
		return &problem.Problem{Code: problem.TypeUnsupported, Type: kind, Err: err}
	}
	return err
}

func (kernel) RemoveTree(ctx context.Context, at fsx.Ref) error {
	r := remover{ctx: ctx, subdirs: fsx.Subdirs{Root: at.FD}, buffer: make([]byte, fsx.DirBufferSize)}
	defer r.subdirs.Close()
	return r.remove(at.Name)
}

// remover opens each directory by its path, so that depth costs no descriptors.
type remover struct {
	ctx     context.Context
	subdirs fsx.Subdirs
	buffer  []byte
}

func (r *remover) remove(dir string) error {
	var subdirs []string
	err := r.with(dir, func(at fsx.Ref) (err error) { subdirs, err = r.removeFiles(at); return err })
	for _, name := range subdirs {
		err = cmp.Or(err, r.remove(dir+"/"+name))
	}
	if err != nil {
		return err
	}
	return r.with(dir, func(at fsx.Ref) error { return at.Unlink(true) })
}

func (r *remover) with(dir string, use func(fsx.Ref) error) error {
	parent, err := r.subdirs.Open(path.Dir(dir), unix.O_PATH)
	if err != nil {
		return err
	}
	defer fsx.Close(parent)
	return use(fsx.At(parent, path.Base(dir)))
}

func (r *remover) removeFiles(at fsx.Ref) (subdirs []string, err error) {
	if mounted, err := at.IsMountPoint(); mounted || err != nil {
		return nil, cmp.Or[error](err, unix.EBUSY)
	}
	if st, err := at.Stat(); err == nil && st.Mode&0o700 != 0o700 {
		_ = at.Chmod(st.Mode&meta.Permissions | 0o700) // if it was needed, what follows fails
	}
	dir, err := fsx.Open(at.FD, at.Name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return nil, err
	}
	defer fsx.Close(dir)
	var names []string
	err = fsx.ReadDir(r.ctx, dir, r.buffer, func(entry fsx.Dirent) { names = append(names, entry.Name) })
	for _, name := range names {
		if fsx.At(dir, name).Unlink(false) == unix.EISDIR { // the rmdir reports any other failure
			subdirs = append(subdirs, name)
		}
	}
	return subdirs, err
}
