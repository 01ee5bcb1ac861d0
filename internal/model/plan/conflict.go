package plan

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
)

// FindConflict returns why replacing f.Copy could destroy the only good bytes, or problem.None.
// Equal content is never a conflict, but it is read only if there would be one otherwise.
func FindConflict(p *Policy, f *Facts) (problem.Code, Need) {
	if f.Past == nil || f.Copy == nil || p.Existing.Overwrite {
		return problem.None, Need{}
	}
	src, c := &f.Source.Stat, f.Copy
	old := &c.Inode.Stat
	if src.Type() == meta.Symlink && (old.IsFile() || old.IsDir()) {
		if need := (Need{Source: f.Source.lacks(LinkTarget), Copy: c.Inode.lacks(PointedAt)}); need.Any() {
			return problem.None, need
		}
		if c.PointedAt {
			return problem.LinkToItself, Need{}
		}
	}
	if !old.IsFile() || old.Size == 0 {
		return problem.None, Need{}
	}
	content, need := compareContent(p, f)
	if content == sameContent || need.Any() {
		return problem.None, need
	}
	if c.Inode.lacks(Birth) != 0 {
		return problem.None, Need{Copy: Birth}
	}
	if content == looksCurrentButDiffers {
		return whoseChange(f), Need{}
	}
	if !f.FS.Native && !f.FS.Learned {
		return problem.None, Need{Copy: FSTraits}
	}
	why := whyPrecious(p, f)
	if why == problem.None {
		return why, Need{}
	}
	if content, need = readContent(f); content == sameContent || need.Any() {
		return problem.None, need
	}
	return why, Need{}
}

// whoseChange judges other content under the same size and mtime. A manifest that speaks for the copy has been heard before.
func whoseChange(f *Facts) problem.Code {
	past, c := f.Past, f.Copy
	src, old := &f.Source.Stat, &c.Inode.Stat
	switch {
	case c.Unreadable, f.RecordFitsNoCopy, f.Recorded != nil && *f.Recorded == f.Source.Sum: // the copy is the damaged one
		return problem.None
	case isAnotherRecording(f):
		return problem.AnotherRecording
	case past.Stands(f.Name, old), !sourceMayHaveChanged(f):
		return problem.EitherDamaged
	}
	touched := InstantOf(old.Ctime)
	hasOtherReason := old.Links > 1 || old.Mode != src.Mode || old.UID != src.UID || old.GID != src.GID
	isAsLeft := past.Runs.Has(touched) || touched <= past.Since || c.Born == meta.Time{} || hasOtherReason
	if past.isOwnCopy(c) && isAsLeft || !past.Checked && hiddenChange(f) > touched { // of strangers, the later change counts
		return problem.None
	}
	return problem.EitherDamaged
}

// whyPrecious judges a file that differs from its source in type, size or mtime.
func whyPrecious(p *Policy, f *Facts) problem.Code {
	past, c := f.Past, f.Copy
	src, old := &f.Source.Stat, &c.Inode.Stat
	if isAnotherRecording(f) {
		return problem.AnotherRecording
	}
	if keepsNoTimes := !f.FS.Native && f.FS.Precision == 0; keepsNoTimes {
		return problem.None
	}
	isOwn, dated := past.isOwnCopy(c), *old
	if isDatedAhead(c) {
		dated.Mtime = old.Ctime
	}
	switch {
	case past.wasSaved(c):
		return problem.SavedInDest
	case !isOwn && p.Compare.IsNewer(&dated, src) && (f.FS.Native || !IsExtremeDate(src.Mtime)):
		return problem.NewerInDest
	case past.wasPutThere(src, c):
		return problem.SavedInDest
	case past.Stands(f.Name, old) && !past.wasCarried(c):
		return problem.Unsettled
	}
	return problem.None
}

// ConflictInDeleting returns why a file that the source lacks stays, or problem.None. What never was a copy is
// litter, and goes, unless it was made here while the source was this tree's copy.
func (h *History) ConflictInDeleting(name string, c *Copy) (problem.Code, Need) {
	st := &c.Inode.Stat
	stands := h.Stands(name, st)
	mayBeNew := h.Carried != 0 && InstantOf(st.Ctime) >= h.Carried && !IsJunk(name)
	switch {
	case !st.IsFile() || st.Size == 0 || !stands && !mayBeNew && (h.Since == 0 || InstantOf(st.Mtime) < h.Since):
	case c.Inode.lacks(Birth) != 0:
		return problem.None, Need{Copy: Birth}
	case stands && !h.wasCarried(c):
		return problem.Unsettled, Need{}
	case mayBeNew && !isDatedAhead(c) && h.isWhileAway(max(InstantOf(st.Mtime), InstantOf(c.Born))),
		h.wasSaved(c) && h.Runs.Has(InstantOf(c.Born)) && !h.Runs.Covers(Span{InstantOf(c.Born), InstantOf(st.Mtime)}):
		return problem.SavedInDest, Need{}
	}
	return problem.None, Need{}
}
