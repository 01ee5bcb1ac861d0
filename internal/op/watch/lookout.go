package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Changes are reported once events pause, or have gone on for too long.
const (
	quietTime    = 25 * time.Millisecond
	longestDelay = 150 * time.Millisecond
)

// Lookout is the half of a watch that runs on the source's machine. It learns of directories from the
// walk of each round, which lies between Begin and End. Await is for the time between two rounds.
type Lookout struct {
	path string
	// tops is set for several sources, and found has each directory among them as the first round found it.
	tops   *walk.Tops
	found  map[string]operand.Identity
	events *inotify
	mounts *mounts
	dir    string // empty until a round has found it
	root   operand.Identity
	sight  Sight // of the round under way
}

// Sight is what a Lookout has noticed in one round.
type Sight struct {
	Memory   Memory
	Warnings []string
	// Lacking is why some directory has no watch.
	Lacking string
	// IsFile says that the source is one file, in a directory that is still there.
	IsFile bool
	// Either of these has kept the round from deleting.
	IsEmpty, MountsChanged bool
}

// Memory is what a new Lookout takes over from one that was lost with its connection.
type Memory struct {
	Root operand.Identity
	// Mounts is the mount points that have been seen, and Crossed the directories that were on another device than their parent.
	Mounts, Crossed []string
}

// NewLookout is given the source as the user spelled it. Close must follow.
func NewLookout(path string, selection walk.Options, earlier Memory) *Lookout {
	return &Lookout{path: path, tops: selection.Tops, found: map[string]operand.Identity{}, events: newInotify(selection), mounts: newMounts(&earlier), root: earlier.Root}
}

// Close ends the watches.
func (l *Lookout) Close() { l.events.close() }

// Begin readies env for a sync of what has changed. away is the mount points whose copies must stay.
// End must follow, even after an error.
func (l *Lookout) Begin(dirty Changes, env *job.Env) (away []string, err error) {
	l.sight = Sight{}
	if err := l.find(); err != nil {
		return nil, err
	}
	// Each directory is watched before it is listed, so nothing falls between.
	env.Select.Opened = l.events.watch
	env.Select.Filter = l.events.rules.observe(env.Select.Filter)
	env.Skip = func(dir *source.Listing) bool { return l.isOtherRoot(dir) || l.mounts.isAway(dir) }
	if !dirty.All {
		env.Select.List = dirty.list()
	}
	l.events.watchNewFiles(l.dir)
	l.events.beginRound(dirty.All)
	away = l.mounts.beginRound(l.dir, l.tops)
	l.events.printedTo = outputsIn(l.mounts.realSources)
	return away, nil
}

// find makes sure that every round has the directory that the first had.
func (l *Lookout) find() error {
	dir, file, err := operand.SourceOf(l.path, walk.Options{Tops: l.tops})
	if err != nil {
		return err
	}
	found := operand.Identify(fsx.Path(dir))
	if l.dir == "" { // the number of a device may change when its machine restarts
		l.root.ID.Dev = found.ID.Dev
	}
	if l.root.ID.Ino != 0 && found != l.root || l.events.lostRoot {
		return fmt.Errorf("source %s is gone, or is no longer the same directory", text.Quote(dir))
	}
	for _, top := range l.tops.All() {
		if !top.IsDir {
			continue
		}
		now := operand.Identify(fsx.Path(l.tops.Path(top.Name)))
		if first, isKnown := l.found[top.Name]; isKnown && now != first {
			return fmt.Errorf("source %s is gone, or is no longer the same directory", text.Quote(l.tops.Spell(top.Name)))
		}
		l.found[top.Name] = now
	}
	l.dir, l.root, l.events.only = dir, found, file
	return nil
}

// isOtherRoot catches a source that was replaced after find. The next round reports that.
func (l *Lookout) isOtherRoot(dir *source.Listing) bool {
	if first, isTop := l.found[dir.Path]; isTop {
		return dir.Inode.Stat.ID != first.ID
	}
	return dir.Path == "." && dir.Inode.Stat.ID != l.root.ID
}

// MayDelete is for each round but the first. It takes a source with nothing but junk names,
// or one whose mounts changed under the walk, for absent rather than emptied.
func (l *Lookout) MayDelete(src source.Source) bool {
	for name, err := range src.Names(".") {
		if err == nil && plan.IsJunk(name) {
			continue
		}
		l.sight.MountsChanged = l.mounts.haveChanged()
		return err == nil && !l.sight.MountsChanged
	}
	l.sight.IsEmpty = true
	return false
}

// End is told whether the walk has seen all that it was meant to.
func (l *Lookout) End(complete bool) Sight {
	l.events.endRound(complete)
	s := l.sight
	s.Memory = Memory{Root: l.root, Mounts: l.mounts.seen(), Crossed: slices.Sorted(maps.Keys(l.mounts.crossed))}
	s.IsFile = l.events.only != "" && operand.IsDirectory(l.dir)
	s.Warnings, l.mounts.news = l.mounts.news, nil
	if l.events.lacking != nil {
		s.Lacking = l.events.lacking.Error()
	}
	return s
}

// Await returns once something has changed, or ctx has ended.
func (l *Lookout) Await(ctx context.Context) (dirty Changes) {
	for dirty.None() {
		if !l.events.read(ctx, &dirty) {
			return dirty
		}
	}
	ctx, cancel := context.WithTimeout(ctx, longestDelay)
	defer cancel()
	for more := true; more; {
		quiet, cancel := context.WithTimeout(ctx, quietTime)
		more = l.events.read(quiet, &dirty)
		cancel()
	}
	return dirty
}
