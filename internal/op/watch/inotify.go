package watch

import (
	"context"
	"encoding/binary"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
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
	list      *walk.List // the user's
	tops      *walk.Tops
	rules     *treeRules
	newFiles  newFiles
	printedTo []string // the files in the source in which this process's output ends up
	lostRoot  bool     // the source has been removed; another directory may have its number now
	only      string   // the source, if it is a single file
	following bool     // a new symlink may be a directory
	buf       []byte

	mu         sync.Mutex                   // for the walk's goroutines
	paths      map[int32][]*trail.Path      // by watch
	previous   map[int32][]*trail.Path      // during a round, those that it has to find again
	opened     map[xxh3.Uint128]*trail.Path // during a round, by the hash of their text
	renamedOut map[subdirectory]bool        // directories that have left their paths since the last round
	lacking    error                        // why a directory has no watch
}

type subdirectory struct {
	of   *trail.Path
	name string
}

func newInotify(selection walk.Options) *inotify {
	n := &inotify{
		filter: selection.Filter, list: selection.List, tops: selection.Tops, following: selection.FollowLinks, buf: make([]byte, 64<<10),
		paths: map[int32][]*trail.Path{}, renamedOut: map[subdirectory]bool{},
	}
	if n.fd, n.lacking = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); n.lacking == nil {
		n.file = os.NewFile(uintptr(n.fd), "inotify")
	}
	n.rules, n.newFiles = newTreeRules(selection.Filter, n.fd), newFiles{inotify: n.fd, unclosed: map[entry]bool{}}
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
	at, isKnown := n.share(dir.Path, n.paths[int32(wd)])
	switch {
	case err == unix.EACCES: // nor can it be listed; its parent reports a change of mode
	case err != nil:
		n.lacking = err
	case !isKnown:
		n.paths[int32(wd)] = append(n.paths[int32(wd)], at)
	}
}

// share returns the one of the known paths that has this text, or else a new one. A walk has opened the directory above before.
func (n *inotify) share(text string, known []*trail.Path) (at *trail.Path, isKnown bool) {
	i := slices.IndexFunc(known, func(at *trail.Path) bool { return at.String() == text })
	if i >= 0 {
		at = known[i]
	} else if text != "." {
		above, name := path.Split(text)
		at = n.opened[xxh3.HashString128(strings.TrimSuffix(above, "/"))].Join(name)
	}
	n.opened[xxh3.HashString128(text)] = at
	return at, i >= 0
}

// watchNewFiles is given the source's directory.
func (n *inotify) watchNewFiles(root string) {
	n.newFiles.watch(func(e entry) (int, error) {
		dirs := n.paths[e.dir]
		if len(dirs) == 0 {
			return -1, unix.ENOENT
		}
		return fsx.Open(unix.AT_FDCWD, operand.Pair{SrcDir: root, Tops: n.tops}.Src(dirs[0].Join(e.name).String()), unix.O_PATH, 0, false)
	})
}

// beginRound forgets the paths that the round will find again if they are still
// right: all of them, or those at and below directories that have moved.
func (n *inotify) beginRound(whole bool) {
	defer clear(n.renamedOut)
	if n.opened = map[xxh3.Uint128]*trail.Path{}; n.previous == nil {
		n.previous = map[int32][]*trail.Path{}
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

func (n *inotify) isDisplaced(at *trail.Path) bool {
	for at != nil {
		above, name := at.Split()
		if n.renamedOut[subdirectory{above, name}] {
			return true
		}
		at = above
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
	n.previous, n.opened = nil, nil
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
		n.note(int32(field(0)), field(1), field(2), unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]), dirty)
		events = events[end:]
	}
	return err == nil
}

func (n *inotify) note(wd int32, mask, cookie uint32, name string, dirty *Changes) {
	if name == "" && mask&unix.IN_IGNORED == 0 {
		for _, file := range n.newFiles.namesOf(wd) {
			n.note(file.dir, mask, 0, file.name, dirty)
		}
	}
	if mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0 || n.rules.isChangedBy(wd, mask, name, n.paths[wd] != nil) {
		dirty.All = true
	}
	isDir := mask&unix.IN_ISDIR != 0
	for _, at := range n.paths[wd] {
		dir := at.String()
		path := fsx.Join(dir, name)
		n.lostRoot = n.lostRoot || at == nil && mask&unix.IN_DELETE_SELF != 0
		if name != "" && (n.excludes(dir, path, isDir) || n.only != "" && name != n.only) {
			continue // which also keeps the run's own writes, if they are inside the source, from waking it
		}
		if mask&unix.IN_MODIFY != 0 && slices.Contains(n.printedTo, path) {
			continue // or the report of each round would start the next
		}
		if dirty.mark(dir, false); name != "" && !isDir {
			n.newFiles.note(entry{wd, name}, mask, cookie)
		}
		if mask&unix.IN_MOVED_FROM != 0 && (isDir || n.following) {
			n.renamedOut[subdirectory{at, name}] = true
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
	if n.tops != nil && dir == "." { // which stands for several directories, each with rules of its own
		return !n.tops.Has(path)
	}
	isUnlisted := n.list != nil && !walk.Options{List: n.list}.Selects(path, isDir)
	return isUnlisted || n.filter != nil && n.filter.Excludes(path, isDir) || n.rules.excludes(dir, path, isDir)
}
