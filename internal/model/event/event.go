// Package event is what a run reports: actions, problems, totals and progress.
// It has no wording; each front end supplies its own.
package event

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/trail"
)

// Sink receives what happens, one call at a time. Any field may be nil.
type Sink struct {
	// Start is for rsync's dialect, and for a run that may take several tries.
	Start  func(Start)
	Action func(Action)
	// Left is given each entry that is left as it is, with a verb from Current on.
	Left    func(Action)
	Warning func(*problem.Problem)
	// Failure gets an *fs.PathError for one entry, or the problem that stops the run.
	Failure func(error)
	// Found is given each selected entry, changed or not.
	Found func(*meta.Stat)
	// Arrived is given, at the end, each entry whose copy is right. That holds after a power cut only if the Summary says Durable.
	Arrived func(Arrival)
	// Step is given the flushes and namings of what is copied, each once it has ended.
	Step  func(DiskStep)
	Meter *Meter
}

// Arrival is a source entry as it was when its copy was made, or was found to be right.
type Arrival struct {
	Path *trail.Path // relative to the source's root
	Tree int         // which of the merged trees
	Stat meta.Stat
	// CopyMtime is that of the copy.
	CopyMtime meta.Time
	// WasThere says that the copy is not this run's.
	WasThere bool
	// Proof is the copy's hash by digest.Proof, unless this run has written it from this source.
	Proof *plan.Hash
	// Xattrs is the names of the copy's extended attributes. A dry run may not know them.
	Xattrs      []string
	KnowsXattrs bool
}

// Warn passes on a warning, if anyone listens.
func (s *Sink) Warn(p *problem.Problem) {
	if s.Warning != nil {
		s.Warning(p)
	}
}

// Began passes on a start, if anyone listens.
func (s *Sink) Began(start Start) {
	if s.Start != nil {
		s.Start(start)
	}
}

// AlsoFound adds a listener to Found.
func (s *Sink) AlsoFound(next func(*meta.Stat)) {
	if first := s.Found; first != nil {
		s.Found = func(st *meta.Stat) { first(st); next(st) }
	} else {
		s.Found = next
	}
}

// Verb is a kind of action.
type Verb int

// The verbs. Those before SkipMount change the destination.
const (
	Copy Verb = iota
	Mkdir
	Symlink
	Mknod
	Link
	Repair
	Backup
	Delete
	Rename // a file has the content of an extra, which LinkedTo names
	SkipMount
	SkipType     // an entry of a type that is not copied
	NotEmpty     // an extra directory that holds what may not be deleted
	Conflict     // a name at which both sides stay
	Take         // a move has removed an entry from the source, whose root the path is relative to
	TakeByRename // or has renamed it into the destination

	Current // the copy is right already
	SkipNewer
	SkipExisting
	SkipNew
	SkipSize
)

// Changes reports a verb that changes the destination.
func (v Verb) Changes() bool { return v < SkipMount }

// Action is one change, made or, in a dry run, foreseen.
type Action struct {
	Verb Verb
	Path string // relative to the destination's root
	Type meta.Type
	Size int64
	// LinkTarget is what a symlink points to, and LinkedTo the name that a hard link was made from.
	LinkTarget, LinkedTo string
	// FromReference says that the entry was linked to a reference's.
	FromReference bool
	// Change is filled in if the policy asks to Explain.
	Change plan.Change

	// The rest is filled in likewise.
	Source  meta.Stat
	Leader  Leader
	Removal Removal
}

// Leader is the name that a further name of a file is linked to. Path is empty for any other entry.
type Leader struct {
	Path   string
	Change plan.Change
	// WasSame says that the earlier copies of the two names were one inode.
	WasSame bool
}

// Removal places an entry in the tree that is being deleted.
type Removal struct {
	// Depth is 0 for an entry of a directory that stays.
	Depth int
	// InTheWay says that an entry of another type needs the name of that tree.
	InTheWay bool
}

// Workers is how many a run used.
type Workers struct{ First, Fewest, Most, Last int }

// Note records the number that is used from now on.
func (w *Workers) Note(n int) {
	if w.First == 0 {
		w.First, w.Fewest = n, n
	}
	w.Fewest, w.Most, w.Last = min(w.Fewest, n), max(w.Most, n), n
}

// Summary counts what a run did.
type Summary struct {
	Files, Bytes int64    // regular files whose content was written
	Data         int64    // of Bytes, those that were neither holes nor reused, which is what a speed counts
	Engines      []string // that moved the bytes

	Unchanged int64 // regular files whose content was left as it was
	Replaced  int64 // entries that took the place of another
	Deleted   int64
	OverMax   int64 // entries that were not deleted because of the limit
	Spared    int64 // files that were not deleted because they may have been renamed
	Moved     int64 // files that were found among the extras, which users see as "moved"
	Reused    int64 // bytes of those and of Files that the destination had already
	Renamed   int64 // files that a move did not have to copy
	Linked    int64 // hard links made
	Verified  int64
	Vanished  int64
	Grown     int64 // files that grew while they were copied
	Failed    int64
	// PartialBytes is what was added to partial files that stay. Gained is a measure of all that a next try need not do again.
	PartialBytes, Gained int64
	// Removing says that a move has come to its removals. The Staying files were copied, and are not known to have left the source.
	Removing                   bool
	StayingFiles, StayingBytes int64

	// Found is filled in for rsync's dialect, if the policy asks to Explain.
	Found Census

	Workers Workers

	// Free is the room in the destination, if the policy asks to Explain and the filesystem says.
	Free      int64
	KnowsFree bool

	Changed bool // anything at all
	Durable bool // all that has arrived would survive a power cut
	Stopped bool // by a failure that all the other entries would share
	// Withheld says that the extras stay, because they are most of the destination.
	Withheld bool
	// AddedAhead is the new files of a run over part of a tree, if that has left its extras for a complete run to judge.
	AddedAhead int64
	// MayPass says that the destination was full, out of order or in use, so a later run may do better.
	MayPass bool
	// Busy is the paths of the files that would not hold still.
	Busy []string
	// MissedNames says that hard links changed whose other names a run over part of a tree may not have seen.
	MissedNames bool
	// Unseen is a part of the destination that could not be looked into.
	Unseen string
}
