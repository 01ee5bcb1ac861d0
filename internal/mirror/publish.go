package mirror

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
)

var errTaken = errors.New("the name was taken while the entry was being made, by another program or by a name that the destination cannot tell from it")

// publishCopy gives a complete file its real name.
func (w *worker) publishCopy(c *fileCopy) {
	name := &c.names[0]
	at := fsx.At(c.dirFD, w.destName(name.place))
	var err error
	if c.out.temp.Name == "" {
		err = w.publish(name, at, fsx.FD(c.out.fd).LinkTo)
	} else if err = c.out.close(); err == nil {
		if err = w.swapIn(name, at, c.out.temp); err == nil {
			c.out.temp = fsx.Ref{}
		}
	}
	c.drop()
	if err != nil {
		w.failPublish(c.task, err)
		return
	}
	w.countCopy(c.result.Engine, c.size)
	w.actOn(Copy, c.task, name, "")
	w.prove(c.task, name.place)
	w.linkFollowers(c.task, 0)
}

// publish puts a finished inode at a name. link must make it appear whole, and
// fail if the name exists.
func (w *worker) publish(name *target, at fsx.Ref, link func(to fsx.Ref) error) error {
	if name.old != nil || w.opts.DryRun {
		return w.publishViaTemp(name, at, link)
	}
	return name.dir.change(func() error { return link(at) })
}

// publishViaTemp lets create build the entry under a temporary name first,
// since only a rename can replace an entry without a gap.
func (w *worker) publishViaTemp(name *target, at fsx.Ref, create func(temp fsx.Ref) error) error {
	if w.opts.DryRun {
		return w.swapIn(name, at, fsx.Ref{})
	}
	temp := w.temps.name(at.FD)
	// Also after success: a rename between two names of one inode does nothing.
	defer func() { _ = temp.Unlink(false) }()
	if err := name.dir.change(func() error { return create(temp) }); err != nil {
		return err
	}
	return w.swapIn(name, at, temp)
}

// swapIn renames temp over what the name held when it was judged. What has
// appeared there since is not replaced.
func (w *worker) swapIn(name *target, at, temp fsx.Ref) error {
	replaces := name.old != nil && !fsx.IsDir(name.old)
	var err error
	if replaces {
		w.noteShared(name.old, 1)
		err = w.backUp(name.dir, at, name.old, false)
	} else if name.old != nil {
		err = w.removeObstacle(name.dir, at)
	}
	if err == nil && !w.opts.DryRun {
		err = os.NewSyscallError("rename to", name.dir.change(func() error { return temp.RenameTo(at, replaces) }))
	}
	if err == nil && name.old != nil {
		w.count(func(s *Summary) { s.Replaced++ })
		name.old, name.misleading = nil, false
	}
	return err
}

func (w *worker) failPublish(t *task, err error) {
	if errors.Is(err, unix.EEXIST) {
		// Runs that share a destination may both bring the same entry.
		if t.collisions++; w.opts.NoLock && t.collisions < 3 {
			w.retry(t)
			return
		}
		err = errTaken
	}
	w.failDest(t, "create", err)
}

// prove records that a regular file's name is right, as far as was asked.
func (w *worker) prove(t *task, at place) {
	if w.opts.Verify && !w.opts.DryRun {
		w.count(func(s *Summary) { s.Verified++ })
	}
	w.listInManifest(t, at)
}
