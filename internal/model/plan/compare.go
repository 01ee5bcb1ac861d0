package plan

import "ringsync/internal/model/meta"

// This file is the one comparison of a source with a copy. Every decision, and
// every report of a change, is made from its answers.

// Change is how a source entry differs from its earlier copy.
type Change struct {
	Basis         Basis
	Size, Content bool
	Aspects       meta.Aspects
	// OldType and OldSize describe what has the name, even if that is of another type. The type is 0 for nothing.
	OldType meta.Type
	OldSize int64
	// OldIsNewer says that the content differs, and that the copy has the later time.
	OldIsNewer bool
	// NewerMtime is that time.
	NewerMtime meta.Time
	// OldSetID is the permission bits of a copy that has a set-id bit, which a new owner clears.
	OldSetID uint32
}

// Basis is where the earlier copy of an entry is.
type Basis int

// An entry of another type is no copy.
const (
	NoCopy Basis = iota
	InDest
	InReference
)

// Explain describes how the source differs from the copy, for a report.
func Explain(p *Policy, f *Facts) (Change, Need) {
	if f.Source.Stat.Type() == meta.Symlink && f.Source.lacks(LinkTarget) != 0 {
		return Change{}, Need{Source: LinkTarget}
	}
	if f.Copy == nil {
		return Change{}, Need{}
	}
	src, old := &f.Source.Stat, &f.Copy.Inode.Stat
	change := Replacing(old)
	if old.Type() != src.Type() {
		return change, Need{}
	}
	content, need := compareContent(p, f)
	if need.Any() {
		return Change{}, need
	}
	change.Basis, change.Content = InDest, content != sameContent
	if change.Content && old.IsFile() && !f.Copy.Torn && p.Compare.IsNewer(old, src) {
		change.OldIsNewer, change.NewerMtime = true, old.Mtime
	}
	if f.Copy.InReference {
		change.Basis = InReference
	}
	if old.Mode&meta.SetID != 0 {
		change.OldSetID = old.Mode & meta.Permissions
	}
	change.Size = src.IsFile() && src.Size != old.Size
	want, shortfall, need := compareMetadata(p, f)
	change.Aspects = shortfall
	// What holds at one name may not hold at another, and an earlier manifest calls for more.
	f.Copy.explained = finding{!need.Any() && src.Links == 1 && f.Recorded == nil, content, want, shortfall}
	return change, need
}

// finding is the outcome of a comparison.
type finding struct {
	complete  bool
	content   contentVerdict
	want      meta.Meta
	shortfall meta.Aspects
}

// compare goes on to the metadata only if the content is the same.
func compare(p *Policy, f *Facts) (found finding, need Need) {
	if earlier := &f.Copy.explained; earlier.complete {
		earlier.complete = false // a caller that asks again has learned more
		return *earlier, Need{}
	}
	if found.content, need = compareWithRecord(p, f); found.content == sameContent && !need.Any() {
		found.want, found.shortfall, need = compareMetadata(p, f)
	}
	return found, need
}

// Replacing is the change for an entry that takes the name of one of another type. old may be nil.
func Replacing(old *meta.Stat) Change {
	switch {
	case old == nil:
		return Change{}
	case old.IsFile():
		return Change{OldType: meta.File, OldSize: old.Size}
	}
	return Change{OldType: old.Type()}
}

// IsCloserThan ranks the copies in several references.
func (c Change) IsCloserThan(other Change) bool {
	rank := func(c Change) int {
		switch {
		case c.Basis == NoCopy:
			return 0
		case c.Content:
			return 1
		case c.Aspects != 0:
			return 2
		}
		return 3
	}
	return rank(c) > rank(other)
}

type contentVerdict int

const (
	otherContent contentVerdict = iota
	sameContent
	looksCurrentButDiffers // it has the source's size and time
)

func verdictOf(same bool) contentVerdict {
	if same {
		return sameContent
	}
	return otherContent
}

// compareContent reads no more than the policy asks for.
func compareContent(p *Policy, f *Facts) (contentVerdict, Need) {
	src, copied := &f.Source.Stat, &f.Copy.Inode.Stat
	switch {
	case !src.IsFile() || !copied.IsFile() || p.Existing.NoClobber && !f.Copy.InReference:
		return readContent(f)
	case p.Compare.Method == Never || src.Size != copied.Size:
		return otherContent, Need{}
	case p.Compare.Method == BySize:
		return sameContent, Need{}
	}

	times := p.Compare.compareTimes(f.FS, src.Mtime, copied)
	if times == timesNeedTraits {
		return otherContent, Need{Copy: FSTraits}
	}
	mustRead := p.Compare.Method == ByContent || times == timesUnsure
	if times == timesMatch {
		inDoubt, need := isInDoubt(f)
		if need.Any() {
			return otherContent, need
		}
		mustRead = mustRead || inDoubt
	} else if f.Past != nil && f.Source.lacks(Sum)|f.Copy.Inode.lacks(Sum) == 0 { // the search for a conflict has read both
		mustRead = true
	}
	if times == timesMatch && !mustRead {
		if f.Recorded != nil && f.Source.lacks(Sum) != 0 {
			return otherContent, Need{Source: Sum}
		}
		// Size and time cannot tell which of several inodes is the one to keep.
		rivals := f.Copy.Rivals && (f.Copy.InReference || !p.IsRsync())
		mustRead = p.Compare.ReadBack || f.Copy.Doubted || rivals || f.Recorded != nil && *f.Recorded != f.Source.Sum
	}
	if !mustRead {
		return verdictOf(times == timesMatch), Need{}
	}
	verdict, need := readContent(f)
	if verdict == otherContent && times == timesMatch {
		verdict = looksCurrentButDiffers
	}
	return verdict, need
}

// readContent compares what the two really hold.
func readContent(f *Facts) (contentVerdict, Need) {
	src, copied := f.Source, &f.Copy.Inode
	fact := Sum
	switch kind := src.Stat.Type(); {
	case kind != copied.Stat.Type():
		return otherContent, Need{}
	case kind == meta.Symlink:
		fact = LinkTarget
	case kind != meta.File:
		return verdictOf(src.Stat.Rdev == copied.Stat.Rdev), Need{}
	case src.Stat.Size != copied.Stat.Size && src.Stat.Blocks > 0: // files in /proc have no blocks, and misstate their size
		return otherContent, Need{}
	}
	if need := (Need{Source: src.lacks(fact), Copy: copied.lacks(fact)}); need.Any() {
		return otherContent, need
	}
	if fact == LinkTarget {
		return verdictOf(!f.Copy.Unreadable && src.LinkTarget == copied.LinkTarget), Need{}
	}
	return verdictOf(!f.Copy.Unreadable && src.Sum == copied.Sum), Need{}
}

// compareMetadata returns what the copy should have, and what a repair could
// improve: not what the user or the filesystem is known to be unable to keep.
func compareMetadata(p *Policy, f *Facts) (want meta.Meta, shortfall meta.Aspects, need Need) {
	copied := &f.Copy.Inode
	if p.Keep.NeedsXattrs() {
		if f.Source.lacks(Xattrs)|copied.lacks(Xattrs) != 0 && xattrsAreKnownAlike(f) {
			want = Wanted(p, f)
			if want.Xattrs = nil; p.User.Shortfall(want, copied.Stat.Meta(nil)) == 0 {
				return want, 0, Need{}
			}
		}
		if need := (Need{Source: f.Source.lacks(Xattrs), Copy: copied.lacks(Xattrs)}); need.Any() {
			return want, 0, need
		}
	}
	want, have := Wanted(p, f), copied.Meta()
	want = p.XattrRules.withSpared(want, have)
	shortfall = p.User.Shortfall(want, have)

	if shortfall&(meta.Xattrs|meta.ACL) != 0 || shortfall&^meta.Mtime != 0 && !f.FS.Native {
		if !f.FS.Learned {
			return want, 0, Need{Copy: FSTraits}
		}
		user, unkept := p.User, f.FS.Unkept
		if f.FS.Guessed && f.FS.MaySquash && have.UID == nobody {
			unkept |= meta.Owner | meta.Group
		}
		user.MayChown = user.MayChown && unkept&meta.Owner == 0
		if unkept&meta.Group != 0 {
			user.Groups = nil
		}
		held := want
		if want.Ignored&meta.ACL == 0 {
			held = held.Without(f.FS.Unheld)
		} else {
			held = held.Without(f.FS.Unheld &^ (meta.PosixACLs | meta.NFS4ACLs))
		}
		shortfall = user.Shortfall(held, have) &^ unkept
	}
	if shortfall&meta.Mtime != 0 {
		switch p.Compare.compareTimes(f.FS, want.Mtime, &copied.Stat) {
		case timesNeedTraits:
			return want, 0, Need{Copy: FSTraits}
		case timesMatch:
			shortfall &^= meta.Mtime
		case timesUnsure:
			shortfall &^= f.FS.Unkept
		}
	}
	return want, shortfall | p.atimeShortfall(want, have), Need{}
}

// nobody is the user that a file server usually puts in root's place.
const nobody = 65534
