// Package mirror is the loop of a sync. It asks source what there is, asks plan
// what to do about it, and has dest do that. It makes no system calls.
//
// Run, below, is the phases. A directory is entered in directory.go. Any other
// entry becomes a task (task.go) that goes through the steps of judge.go and
// create.go; hard links wait for each other in links.go, and files that may have
// been renamed wait for the end of the walk in renames.go.
package mirror

import (
	"errors"
	"io/fs"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/prune"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// Config is what the loop needs to know beside the policy.
type Config struct {
	// Workers is how many there are at first.
	Workers int
	// Rename, if set, is the name in the destination of the source's only entry.
	Rename string
	// FollowsLinks says that an inode can turn up more often than it has links.
	FollowsLinks bool
	// RootIsForeign says that the root only receives entries.
	RootIsForeign bool
	// IsRoot reports the directory of a source: ".", or one of several.
	IsRoot func(path string) bool
	// OwnsRoot reports that a root which exists takes all of its source's metadata, but for the rights that its user has closed.
	OwnsRoot func(path string) (owns bool, closed uint32)
	// Concurrent says that other runs may be bringing the same entries.
	Concurrent bool
	// Since, if set, says that the walk covers only some directories, and that
	// the rest have not changed since a complete run that began then.
	Since *meta.Time
	// InCamera says that the source lies in a camera's folder.
	InCamera bool
	// Postponed is the paths of files that this run does not copy.
	Postponed map[string]bool
}

// Parts is what the loop drives.
type Parts struct {
	Source source.Source
	Tree   *dest.Tree
	Pruner *prune.Pruner
	Policy *plan.Policy
	Log    *event.Log
	// Indexer is nil in a run that keeps no index.
	Indexer Indexer
	// Tuning is nil if the number of workers is fixed.
	Tuning *Tuning
	// Skip, if set, picks source directories whose copies are left alone. Any worker calls it.
	Skip func(*source.Listing) bool
	// Memory is nil if size and mtime alone decide.
	Memory *record.Memory
	// LeadsInto reports a symlink of the source that leads to, or into, what the destination has at destPath.
	LeadsInto func(path, destPath, target string) bool
	// NoteLink, if set, is given each symlink of the source before anything is deleted. Any worker calls it.
	NoteLink func(path, target string)
	// MayDelete, if set, is asked once the source has been listed.
	MayDelete func() bool
}

// run is what the workers share.
type run struct {
	cfg       Config
	source    source.Source
	tree      *dest.Tree
	pruner    *prune.Pruner
	policy    *plan.Policy
	log       *event.Log
	skip      func(*source.Listing) bool
	memory    *record.Memory
	leadsInto func(path, destPath, target string) bool
	noteLink  func(path, target string)
	// mayDelete is asked between phases, once the source has been listed. A no is final.
	mayDelete func() bool

	indexing *indexing
	tuning   *Tuning
	crew     crew
	groups   linkGroups
	waiting  waitingList
	renames  renames
	// delayed is the tasks whose files take their names only at the end, and unfinished those that the committer could not end.
	delayed, unfinished taskList
}

// Run syncs once. Entries that fail go to the log, and the rest go on. The error
// is for a walk that could not start.
func Run(parts Parts, cfg Config) error {
	r := &run{cfg: cfg, source: parts.Source, tree: parts.Tree, pruner: parts.Pruner, policy: parts.Policy, log: parts.Log, skip: parts.Skip, tuning: parts.Tuning}
	r.memory, r.leadsInto, r.noteLink = parts.Memory, parts.LeadsInto, parts.NoteLink
	r.indexing = newIndexing(parts.Indexer, parts.Tree)
	r.crew.wanted.Store(int64(cfg.Workers))
	allowed := true
	r.mayDelete = func() bool {
		allowed = allowed && r.pruner.MayDelete() && (parts.MayDelete == nil || parts.MayDelete())
		return allowed
	}
	if r.policy.Delete.When.IsBefore() && !r.tree.IsNew() {
		// Both trees are listed to the end first, so that an unreadable part of the source can still stop it.
		if err := r.pass((*worker).findExtras); err != nil {
			return err
		}
		r.deleteExtras()
	}

	r.renames.collecting = r.policy.FindRenames != plan.NoRenames && !r.policy.Delete.When.IsBefore() && !cfg.RootIsForeign && !r.tree.IsEmpty()
	if err := r.pass((*worker).syncTree); err != nil {
		return err
	}
	if r.pruner.HasExtras() && r.policy.Delete.When.IsAfter() {
		r.tree.FlushAll() // what replaces a file is safe before the file goes
		r.deleteExtras()
	}
	r.releaseExtras(false) // those that were noted only for finding renames

	writer := r.tree.NewWriter()
	defer writer.Close()
	writer.Finish()
	return nil
}

// pass walks the source once. walk is each worker's part, and reports whether it stayed to the end.
func (r *run) pass(walk func(*worker) bool) error {
	entries, err := r.source.Walk()
	if err != nil {
		return err
	}
	defer entries.Close()
	r.crew.tuned(r.tuning, r.log, r.tree.HoldsBack, func() bool {
		w := r.newWorker(entries)
		defer w.close()
		return walk(w)
	})
	r.awaitCommits(entries)
	r.syncHeldBack(entries)
	if !r.waiting.isEmpty() {
		if r.waiting.replacesCopies.Load() {
			r.tree.FlushAll()
		}
		r.crew.inParallel(func() {
			w := r.newWorker(entries)
			defer w.close()
			w.syncWaiting()
		})
		r.awaitCommits(entries)
	}
	r.publishDelayed(entries)
	r.pruner.RemoveSetAside()
	return nil
}

func (r *run) deleteExtras() {
	if !r.pruner.HasExtras() {
		return
	}
	if path, found := r.tree.Unpublished(); found {
		r.pruner.NoteUnknown(r.source.Spell(0, path))
		r.pruner.NoteUnread()
	}
	really := r.mayDelete()
	if r.cfg.Since != nil { // an extra may be the only copy of a hard link that was passed over
		r.log.Count(func(s *event.Summary) { really = really && !s.MissedNames })
	}
	r.releaseExtras(really)
}

func (r *run) releaseExtras(deleting bool) {
	if !r.pruner.HasExtras() {
		return
	}
	r.crew.inParallel(func() {
		writer := r.tree.NewWriter()
		defer writer.Close()
		r.pruner.DeleteExtras(writer, deleting)
	})
}

// noteUnexamined tells the pruner of a source path that could not be read, or has vanished.
func (r *run) noteUnexamined(tree int, path string) {
	if r.policy.Delete.When == plan.NotAtAll {
		return
	}
	copied, found := r.tree.Find(path)
	if now, _ := r.source.Look(path); !found || plan.MayHaveGainedEntries(&now, &copied) {
		r.pruner.NoteUnknown(r.source.Spell(tree, path))
	}
}

// sourceFailed reports an entry that could not be read. One that is gone is no failure.
func (r *run) sourceFailed(op string, tree int, path string, err error) {
	spelled := r.source.Spell(tree, path)
	if errors.Is(err, fs.ErrNotExist) && path != "." {
		r.log.Count(func(s *event.Summary) { s.Vanished++ })
		r.log.Warn(problem.At(problem.Vanished, spelled))
		return
	}
	if r.indexing != nil {
		r.indexing.Unread(path)
	}
	r.log.Fail(problem.Entry(op, spelled, err))
}
