package plan

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// Decision is the answer for one name. If it has a Need, the rest means nothing.
type Decision struct {
	Need Need
	Op   Op
	// Why is the reason for Refuse and Conflict. With Link, the entry fails after it is linked.
	Why problem.Code
	// Want is the metadata for a repair or a trial.
	Want meta.Meta
	// LooksCurrent says of a copy that cannot be used that it has the source's
	// size and time. If it stays, a later run must not take it for current.
	// Edited says that the source's ctime explains that.
	LooksCurrent, Edited bool
}

// Selects reports whether a source entry is synced at all, for its type and size.
func (s *Skipping) Selects(src *meta.Stat) bool {
	switch kind := src.Type(); {
	case kind == meta.File:
		return s.Sizes == nil || s.Sizes.Min <= src.Size && src.Size <= s.Sizes.Max
	case kind == meta.Symlink:
		return !s.Symlinks
	case kind.IsDevice():
		return !s.Devices
	}
	return !s.Specials
}

// Admit says whether the run may touch a name of anything but a directory.
// f.Copy is what the destination has there. Create means that it may; the other
// answers are Skip, KeepNewer, KeepSource, Refuse and Conflict.
func Admit(p *Policy, f *Facts) Decision {
	if f.Copy == nil {
		if p.Skip.New {
			return Decision{Op: Skip}
		}
		return Decision{Op: Create}
	}
	src, old := &f.Source.Stat, &f.Copy.Inode.Stat
	switch {
	case f.Copy.Torn && p.Existing.OnlyShorter && old.Size > src.Size: // the rest of it may be the only copy
		return Decision{Op: Skip}
	case f.Copy.Torn && old.ID != src.ID && !p.Existing.KeepTorn:
		return Decision{Op: Create}
	case p.Skip.Existing:
		return Decision{Op: Skip}
	case p.Existing.KeepOtherTypes && old.Type() != src.Type():
		return Decision{Op: Refuse, Why: problem.OtherType}
	case old.ID == src.ID: // a new link to it, or its replacement, would change the source
		return Decision{Op: KeepSource, Need: needSum(p, f)}
	case p.Existing.KeepNewer && old.IsFile() && (src.IsFile() || !p.IsRsync()) && p.Compare.mayBeNewer(old, src):
		return Decision{Op: KeepNewer, Need: needSum(p, f)}
	case p.Existing.OnlyShorter && src.IsFile() && old.IsFile() && old.Size >= src.Size:
		if content, need := compareContent(p, f); content != sameContent {
			return Decision{Op: Skip, Need: need}
		}
	case !p.Existing.NoClobber && f.Recorded == nil:
		return unlessConflict(p, f)
	}

	content, need := compareWithRecord(p, f)
	switch {
	case need.Any():
		return Decision{Need: need}
	case content == sameContent:
	case sourceIsDamaged(f, content):
		return Decision{Op: Refuse, Why: problem.SourceDamaged}
	case p.Existing.NoClobber:
		return Decision{Op: Refuse, Why: problem.Clobber}
	}
	return unlessConflict(p, f)
}

func unlessConflict(p *Policy, f *Facts) Decision {
	why, need := FindConflict(p, f)
	if why != problem.None {
		return Decision{Op: Conflict, Why: why}
	}
	return Decision{Op: Create, Need: need}
}

func needSum(p *Policy, f *Facts) Need {
	if p.NeedSums && f.Source.Stat.IsFile() {
		return Need{Source: f.Source.lacks(Sum)}
	}
	return Need{}
}

// compareWithRecord is compareContent, with all that sourceIsDamaged needs.
func compareWithRecord(p *Policy, f *Facts) (contentVerdict, Need) {
	src, copied := &f.Source.Stat, &f.Copy.Inode
	isCutShort := src.IsFile() && copied.Stat.IsFile() && src.Size < copied.Stat.Size && src.Mtime == copied.Stat.Mtime
	if f.Recorded != nil && isCutShort && copied.lacks(Sum) != 0 {
		return otherContent, Need{Copy: Sum}
	}
	return compareContent(p, f)
}

// sourceIsDamaged lets an earlier manifest decide between a source and a copy
// that differ though their time says that neither has changed.
func sourceIsDamaged(f *Facts, content contentVerdict) bool {
	copied := &f.Copy.Inode
	if f.Recorded == nil || f.Copy.Unreadable || copied.lacks(Sum) != 0 || copied.Sum != *f.Recorded {
		return false
	}
	return content == looksCurrentButDiffers || content == otherContent && f.Source.Stat.Mtime == copied.Stat.Mtime
}

// Reuse says whether an existing copy can stand for the source. The answers are
// Keep, Repair, RepairApart, Wait, Create if it cannot, and for a copy in a
// reference, Link, Duplicate and Omit.
func Reuse(p *Policy, f *Facts) Decision {
	c := f.Copy
	if c.Inode.Stat.ID == f.Source.Stat.ID { // a link to the source's own inode would be no copy
		return Decision{Op: Create}
	}
	if c.Torn {
		return Decision{Op: Create}
	}
	found, need := compare(p, f)
	content, want, shortfall := found.content, found.want, found.shortfall
	switch {
	case need.Any():
		return Decision{Need: need}
	case c.InReference && sourceIsDamaged(f, content):
		return Decision{Op: Link, Why: problem.SourceDamaged}
	case content != sameContent:
		looksCurrent := content == looksCurrentButDiffers
		return Decision{Op: Create, LooksCurrent: looksCurrent, Edited: looksCurrent && sourceMayHaveChanged(f)}
	}

	if need = needSum(p, f); need.Any() || c.Unreadable {
		return Decision{Need: need, Op: Create}
	}
	switch use := p.References; {
	case !c.InReference, use == ToLink:
	case use == ToCompare && shortfall == 0:
		return Decision{Op: Omit}
	case use == ToCopy && f.Source.Stat.IsFile():
		return Decision{Op: Duplicate}
	default:
		return Decision{Op: Create}
	}
	decision := Decision{Op: Keep, Want: want}
	repairsApart := c.isShared() && !c.InReference && p.IsRsync() && f.Source.Stat.IsFile()
	if worthTrial(f, shortfall) || shortfall != 0 && c.isShared() && !repairsApart && f.Source.Stat.IsFile() {
		if c.Inode.lacks(Trial) != 0 {
			return Decision{Need: Need{Copy: Trial}, Want: want}
		}
		shortfall = afterTrial(f, want, shortfall)
	}
	shortfall |= meta.Mtime.If(getsExactTime(p, f, want) && (shortfall != 0 || !c.isShared()))
	decision.Want.Ignored |= meta.Mtime &^ shortfall

	switch {
	case shortfall != 0 && repairsApart:
		decision.Op = RepairApart
	case shortfall != 0 && c.isShared():
		decision.Op = Create
	case shortfall != 0:
		decision.Op = Repair
	case c.isShared():
		return claim(p, f)
	}
	return decision
}

// getsExactTime reports a file whose time is near enough, but is put right because its content has been read and found equal.
func getsExactTime(p *Policy, f *Facts, want meta.Meta) bool {
	have := &f.Copy.Inode.Stat
	isLoose := p.Compare.WholeSeconds && p.Compare.Method == ByContent && f.FS.Native
	return isLoose && have.IsFile() && want.Ignored&meta.Mtime == 0 && want.Mtime != have.Mtime
}

// worthTrial reports a shortfall that an earlier run may have failed to make
// up for good: an attribute that is too large, or a date that is too far off.
func worthTrial(f *Facts, shortfall meta.Aspects) bool {
	src := &f.Source.Stat
	mayNotFit := meta.Xattrs | meta.ACL.If(src.IsFile()) | meta.Mtime.If(IsExtremeDate(src.Mtime))
	triedBefore := src.Ctime.Compare(f.Copy.Inode.Stat.Ctime) <= 0
	return shortfall != 0 && shortfall&^mayNotFit == 0 && triedBefore && (src.IsFile() || src.IsDir())
}

// afterTrial drops the aspects in which a new copy would come out no better.
func afterTrial(f *Facts, want meta.Meta, shortfall meta.Aspects) meta.Aspects {
	if f.Copy.Best == nil {
		return shortfall
	}
	best := *f.Copy.Best
	best.Ignored = want.Ignored
	return shortfall & best.Diff(f.Copy.Inode.Meta())
}

// claim lets an inode with other names stand for one source only. Otherwise
// files that have been separated in the source would stay joined.
func claim(p *Policy, f *Facts) Decision {
	c, src := f.Copy, &f.Source.Stat
	reuse := Decision{Op: Keep}
	if c.InReference {
		reuse.Op = Link
	}
	if p.IsRsync() {
		return reuse
	}
	// Of two sources that want one inode, the faster worker must not decide.
	// Parting two names changes their ctime, so only such sources have to wait.
	if !f.InOrder && !c.IsOwn && c.Inode.Stat.Links > 1 && src.Ctime != src.Mtime {
		if c.Inode.lacks(Birth) != 0 {
			return Decision{Need: Need{Copy: Birth}}
		}
		if c.Born != (meta.Time{}) && src.Ctime.Compare(c.Born) >= 0 {
			return Decision{Op: Wait}
		}
	}
	if c.Inode.lacks(Claim) != 0 {
		return Decision{Need: Need{Copy: Claim}}
	}
	if !c.Claimed {
		return Decision{Op: Create}
	}
	return reuse
}

// Origin returns the tree in which to look for a copy at the given try, counting
// from 0: a reference's number, or 0 for the destination. occupied says that the
// destination has something at the source's first name.
func (p *Policy) Origin(src *meta.Stat, occupied bool, references, try int) (tree int, ok bool) {
	switch {
	case p.References == ToCopy && occupied:
	case src.IsFile() && p.IsRsync():
		return (try + 1) % (references + 1), try <= references
	case src.IsFile(), p.IsRsync() && !occupied:
		return try, try <= references
	}
	return 0, try == 0
}

// Patches reports whether a file's new content is written into its old copy. A torn
// one is finished where it is, since there may be no room for another. An inode
// that has other names is never written to.
func (p *Policy) Patches(old *Copy) bool {
	st := &old.Inode.Stat
	return (p.Existing.InPlace || old.Torn) && st.IsFile() && st.Links == 1 && !old.InReference
}

// FactsToCreate returns what must be known of a source to make its copy anew.
func (p *Policy) FactsToCreate(kind meta.Type) (facts Fact) {
	if p.Keep.NeedsXattrs() {
		facts |= Xattrs
	}
	if kind == meta.Symlink {
		facts |= LinkTarget
	}
	if kind == meta.File && (p.NeedSums || p.Compare.ReadBack) {
		facts |= Sum
	}
	return facts
}

// MayReplaceAny reports that Admit lets an existing entry go whatever it holds.
func (p *Policy) MayReplaceAny() bool {
	return !p.Existing.KeepNewer && !p.Existing.NoClobber && !p.Existing.OnlyShorter && !p.Skip.Existing
}

// MayMistakeTorn reports that a run which overlooked a torn file's note would not simply replace the file.
func (p *Policy) MayMistakeTorn() bool {
	return !p.MayReplaceAny() || p.Existing.InPlace || p.Compare.Method == BySize
}

// LooksUntouched reports whether a file that has names out of sight can be left
// as an earlier, complete sync left it. That sync began at since.
func LooksUntouched(p *Policy, f *Facts, since meta.Time) (bool, Need) {
	if f.Copy == nil || f.Source.Stat.Ctime.Compare(since) >= 0 {
		return false, Need{}
	}
	f.Past = nil
	quick := Policy{Compare: Comparison{WholeSeconds: p.Compare.WholeSeconds, Window: p.Compare.Window}}
	content, need := compareContent(&quick, f)
	return content == sameContent, need
}
