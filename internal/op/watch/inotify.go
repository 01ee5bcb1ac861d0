package watch

import (
	"context"
	"encoding/binary"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

const eventsWanted = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

// inotify is waited on by readiness: a read of its file parks the goroutine in
// Go's epoll loop until there are events, or a deadline passes.
type inotify struct {
	fd        int
	file      *os.File // nil if there is no inotify to be had
	filter    walk.Filter
	rules     *treeRules
	only      string // the source, if it is a single file
	following bool   // a new symlink may be a directory
	buf       []byte

	mu         sync.Mutex         // for the walk's goroutines
	paths      map[int32][]string // by watch
	previous   map[int32][]string // during a round, those that it has to find again
	renamedOut map[string]bool    // directories that have left their paths since the last round
	lacking    error              // why a directory has no watch
}

func newInotify(selection walk.Options) *inotify {
	n := &inotify{filter: selection.Filter, following: selection.FollowLinks, buf: make([]byte, 64<<10), paths: map[int32][]string{}, renamedOut: map[string]bool{}}
	if n.fd, n.lacking = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); n.lacking == nil {
		n.file = os.NewFile(uintptr(n.fd), "inotify")
	}
	n.rules = newTreeRules(selection.Filter, n.fd)
	return n
}

func (n *inotify) close() {
	if n.file != nil {
		_ = n.file.Close()
	}
}

// watch is given each directory that a walk opens.
func (n *inotify) watch(dir *walk.Dir) {
	if n.file == nil || dir.Coverage == walk.MountPoint {
		return
	}
	wd, err := unix.InotifyAddWatch(n.fd, fsx.PathTo(dir.FD), eventsWanted)
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case err == unix.EACCES: // nor can it be listed; its parent reports a change of mode
	case err != nil:
		n.lacking = err
	case !slices.Contains(n.paths[int32(wd)], dir.Path):
		n.paths[int32(wd)] = append(n.paths[int32(wd)], dir.Path)
	}
}

// beginRound forgets the paths that the round will find again if they are still
// right: all of them, or those at and below directories that have moved.
func (n *inotify) beginRound(whole bool) {
	defer clear(n.renamedOut)
	if n.previous == nil {
		n.previous = map[int32][]string{}
	}
	if whole {
		maps.Copy(n.previous, n.paths)
		clear(n.paths)
		n.rules.reset()
		if n.file != nil {
			n.lacking = nil
		}
		return
	}
	if len(n.renamedOut) == 0 {
		return
	}
	for wd, paths := range n.paths {
		if n.paths[wd] = slices.DeleteFunc(paths, n.isDisplaced); len(n.paths[wd]) == 0 {
			n.previous[wd] = nil
			delete(n.paths, wd)
		}
	}
}

func (n *inotify) isDisplaced(path string) bool {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if n.renamedOut[path[:end]] {
			return true
		}
	}
	return false
}

// endRound drops the watches on directories that have left the tree. A round
// that was cut short has not seen them all, and drops none.
func (n *inotify) endRound(complete bool) {
	for wd, paths := range n.previous {
		switch {
		case n.paths[wd] != nil:
		case complete || paths == nil:
			_, _ = unix.InotifyRmWatch(n.fd, uint32(wd)) // it may have gone by itself
		default:
			n.paths[wd] = paths
		}
	}
	n.previous = nil
}

// read adds one batch of events to dirty, or returns false once ctx has ended.
func (n *inotify) read(ctx context.Context, dirty *Changes) bool {
	if n.file == nil || ctx.Err() != nil {
		<-ctx.Done()
		return false
	}
	_ = n.file.SetReadDeadline(time.Time{})
	interrupted := make(chan struct{})
	forget := context.AfterFunc(ctx, func() { _ = n.file.SetReadDeadline(time.Now()); close(interrupted) })
	defer func() {
		if !forget() {
			<-interrupted // or it could end the next read
		}
	}()
	size, err := n.file.Read(n.buf)
	for events := n.buf[:size]; len(events) > 0; {
		// struct inotify_event: watch, mask, cookie, length, and the padded name.
		field := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
		end := unix.SizeofInotifyEvent + field(3)
		n.note(int32(field(0)), field(1), unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]), dirty)
		events = events[end:]
	}
	return err == nil
}

func (n *inotify) note(wd int32, mask uint32, name string, dirty *Changes) {
	if mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 || n.rules.isChangedBy(wd, mask, name, n.paths[wd] != nil) {
		dirty.All = true
	}
	isDir := mask&unix.IN_ISDIR != 0
	for _, dir := range n.paths[wd] {
		path := fsx.Join(dir, name)
		if name != "" && (n.excludes(dir, path, isDir) || n.only != "" && name != n.only) {
			continue // which also keeps the run's own writes, if they are inside the source, from waking it
		}
		dirty.mark(dir, false)
		if mask&unix.IN_MOVED_FROM != 0 && (isDir || n.following) {
			n.renamedOut[path] = true
		}
		// What arrives may be a whole tree, and a new mode may open one up.
		if name != "" && (mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 && (isDir || n.following) || isDir && mask&unix.IN_ATTRIB != 0) {
			dirty.mark(path, true)
		}
	}
	if mask&unix.IN_IGNORED != 0 {
		n.rules.forget(wd, n.paths[wd])
		delete(n.paths, wd)
	}
}

func (n *inotify) excludes(dir, path string, isDir bool) bool {
	return n.filter != nil && n.filter.Excludes(path, isDir) || n.rules.excludes(dir, path, isDir)
}
