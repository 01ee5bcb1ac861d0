package plan

import "ringsync/internal/model/meta"

// Fact is a set of things that can be learned about an inode.
type Fact uint8

// The first three can be learned of a source and of a copy, and the rest of a copy only.
const (
	Xattrs Fact = 1 << iota
	LinkTarget
	Sum
	Birth     // Copy.Born
	Trial     // Copy.Best
	Claim     // Copy.Claimed
	PointedAt // Copy.PointedAt
	FSTraits  // Facts.FS
)

// Need is what must be learned before a decision can be made.
type Need struct{ Source, Copy Fact }

// Any reports whether anything is needed.
func (n Need) Any() bool { return n != Need{} }

// Hash is the hash of a file's content, by the run's algorithm. A short one is followed by zeros.
type Hash = [64]byte

// Inode is what is known of a source entry, or of a copy.
type Inode struct {
	Stat       meta.Stat
	Known      Fact // which of the other fields are filled in
	Xattrs     []meta.Xattr
	LinkTarget string
	Sum        Hash
}

func (i *Inode) lacks(facts Fact) Fact { return facts &^ i.Known }

// Meta returns the metadata, as far as it is known.
func (i *Inode) Meta() meta.Meta { return i.Stat.Meta(i.Xattrs) }

// Copy is an inode that exists at one of a source's names, in the destination or in a reference.
type Copy struct {
	Inode       Inode
	InReference bool
	// Unreadable says that a fact could not be learned. Such a copy is never used.
	Unreadable bool
	// Forbidden says that the cause is a lack of rights, which is no sign of damage.
	Forbidden bool
	// Torn says that an update in place was interrupted. Its content and its time mean nothing.
	Torn bool
	// OwnNames is how many of its links are names of this source.
	OwnNames uint32
	// Rivals says that another of the source's names has a different inode.
	Rivals bool
	// Doubted says that its size and time prove nothing, and IsOwn that it was made of this source, which is untouched since.
	Doubted, IsOwn bool

	// Born is when it was made, or zero if that is not known.
	Born meta.Time
	// Best is the metadata that a new copy would end up with, or nil if that could not be tried.
	Best *meta.Meta
	// Claimed says that no other source has taken it for its copy.
	Claimed bool
	// PointedAt says that the source is a symlink which leads to it, or into it.
	PointedAt bool

	// explained is what Explain found, which Reuse takes in place of comparing again.
	explained finding
}

// isShared reports other names, perhaps in a reference, that a repair would alter too.
func (c *Copy) isShared() bool { return c.InReference || c.OwnNames < c.Inode.Stat.Links }

// Traits is what a filesystem can hold.
type Traits struct {
	// Native is known from the start: it keeps modes, owners and exact times.
	Native bool
	// Learned says that the other fields are filled in.
	Learned bool
	Unkept  meta.Aspects
	Unheld  meta.Namespaces
	// Precision is that of mtimes, in nanoseconds, or 0 if they are not kept.
	Precision int64
	// Guessed says that nothing could be tried, so existing copies count as evidence.
	Guessed bool
	// MaySquash says that root may be nobody there, as on NFS.
	MaySquash bool
}

// Facts is one source entry, at one of its names, and a copy to judge.
type Facts struct {
	Source *Inode
	// Copy is nil if there is none.
	Copy *Copy
	FS   Traits
	// NewMode is the permission bits that a new entry gets by default there.
	NewMode uint32
	// Modeless says that the source's mode is invented by its filesystem.
	Modeless bool
	// Recorded is the name's hash in an earlier manifest, if that has one.
	Recorded *Hash
	// RecordFitsNoCopy says that it is of another algorithm, by which the copy does not match it.
	RecordFitsNoCopy bool
	// InOrder says that the sources which want this copy are being judged in a fixed order.
	InOrder bool
	// Name is the copy's. Past is nil where size and mtime alone decide, and nothing is a conflict.
	Name string
	Past *DirHistory
}

// Op is what to do.
type Op int

// The operations. Each function says which it gives.
const (
	Create      Op = iota // make the entry anew, in place of any copy
	Skip                  // leave the name alone
	KeepNewer             // likewise, for a newer file
	KeepSource            // likewise, for a name of the source's own inode
	Refuse                // leave the name alone, and fail
	Conflict              // likewise, since the copy may hold the only good bytes
	Keep                  // the copy is right as it is
	Repair                // set the copy's metadata
	RepairApart           // give the name an inode of its own, with the copy's content
	Link                  // link the name to the reference's copy
	Duplicate             // make the file anew, with the content of the reference's copy
	Omit                  // the reference's copy stands for it, so the name is left empty
	Wait                  // ask again, InOrder, when all else is done
)
