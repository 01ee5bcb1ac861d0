package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

var errMounted = errors.New("something is mounted in it; unmount that, and the next run removes it")

// remove marks a snapshot first, so that what a kill leaves does not pass for a whole one.
func (s *store) remove(ctx context.Context, old Snapshot) error {
	if s.holdsMount(old.Name()) {
		return s.failure("remove", old.Name(), errMounted)
	}
	marked := old.as(Removing)
	if old.State != Removing {
		if err := s.rename(old, marked); err != nil {
			return err
		}
	}
	if err := s.empty(ctx, marked.Name()); err != nil {
		return err
	}
	err := fsx.At(s.dir, marked.Name()).Unlink(true)
	if err == nil {
		err = flushDir(s.dir) // before its record goes
	}
	return s.failure("remove", marked.Name(), err)
}

func (s *store) holdsMount(name string) bool {
	isPoint, _ := fsx.At(s.dir, name).IsMountPoint()
	realPath, err := operand.Real(fsx.Under(s.path, name))
	return isPoint || err == nil && len(fsx.ReadMounts().Below(realPath)) > 0
}

// empty mirrors an empty directory onto a tree. A sync knows how to delete at any depth and in
// read-only directories, without changing a file, entering a mount or following a symlink.
func (s *store) empty(ctx context.Context, name string) error {
	nothingName := fsx.Join(controlName, emptyName)
	nothing, err := makeSubdir(s.control, emptyName, 0o700)
	if err != nil {
		return s.failure("create", nothingName, err)
	}
	defer fsx.Close(nothing)
	if !fsx.IsEmpty(nothing, ".") {
		return s.failure("use", nothingName, unix.ENOTEMPTY)
	}
	tree, err := fsx.Open(s.dir, name, unix.O_PATH|unix.O_DIRECTORY, 0, false)
	if err != nil {
		return s.failure("open", name, err)
	}
	defer fsx.Close(tree)
	_ = fsx.ByProc(tree).Chmod(0o700) // if it was needed, the job fails

	pair := operand.Pair{SrcDir: s.pinned(nothing, nothingName), DstDir: s.pinned(tree, name)}
	req := request.Request{Policy: plan.Policy{Delete: deleteExtras()}, Write: request.Writing{Guards: request.NoGuards, Locking: request.AlreadyHeld}}
	var first error
	sink := event.Sink{Failure: func(err error) { first = cmp.Or(first, err) }}
	_, err = job.Run(ctx, req, job.Env{Trees: job.Trees{Pair: pair, Select: walk.Options{OneFileSystem: true}}, Sink: sink})
	err = cmp.Or(err, first)
	if entry, ok := errors.AsType[*fs.PathError](err); ok {
		entry.Path = strings.Replace(entry.Path, pair.DstDir, fsx.Under(s.path, name), 1)
	}
	return err
}

// pinned returns a path to an open directory that no symlink can send elsewhere.
func (s *store) pinned(fd int, name string) string {
	if fsx.HaveProc() {
		return fsx.ProcPath(fd)
	}
	return fsx.Under(s.path, name)
}

func deleteExtras() plan.Deletion { return plan.Deletion{When: plan.After, Force: true} }
