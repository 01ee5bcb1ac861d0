package rsync

import (
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// entry is an action as rsync would see it.
type entry struct {
	event.Action
	update    byte   // the first letter of itemized
	itemized  string // "YXcstpoguax"
	isChanged bool   // -i shows it
	isNamed   bool   // -v shows it
	isCurrent bool   // -vv calls it up to date
}

const unchanged = "         "

func isTransfer(c plan.Change) bool { return c.Basis == plan.NoCopy || c.Content }

func (o *output) itemize(a event.Action) entry {
	a.Source.Mode = o.req.Policy.Disguise.Mode(a.Source.Mode) // rsync prints the owner unmapped, though
	it := entry{Action: a, update: updateLetter(a)}
	isDir := a.Type == meta.Directory
	var fromReference bool
	switch {
	case a.Leader.Path != "":
		fromReference = o.furtherName(&it)
	case a.FromReference:
		it.LinkedTo, it.Change, fromReference = "", plan.Change{Basis: plan.InReference}, true
	case it.update == '.' && !isDir && !o.req.Write.DryRun:
		o.afterChown(&it)
	}
	attributes := o.attributes(it.Action, it.update)
	shown := it.update
	if shown == '>' && o.req.Dest().IsFar() {
		shown = '<'
	}
	it.itemized = string([]byte{shown, "fdLDS"[event.KindOf(a.Type)]}) + attributes
	it.isChanged = attributes != unchanged || it.LinkedTo != "" && !fromReference
	it.isNamed = it.isChanged && (isTransfer(it.Change) || it.update == 'c' || it.LinkedTo != "" || isDir)
	it.isCurrent = !isDir || it.Change.Basis == plan.InReference
	return it
}

// updateLetter tells what happened in rsync's eyes, for which an entry that
// was made anew only to spare its inode's other names had its metadata changed.
func updateLetter(a event.Action) byte {
	switch {
	case a.FromReference, a.Verb == event.Link && a.Leader.Path == "":
		return 'h'
	case !isTransfer(a.Change) && a.Change.Basis == plan.InDest:
		return '.'
	case a.Type == meta.File && isTransfer(a.Change):
		return '>'
	}
	return 'c'
}

// furtherName describes a name that is linked to a leader. rsync judges it after the leader has been put
// right, which a dry run does not do. It reports a link that a reference has too.
func (o *output) furtherName(it *entry) (fromReference bool) {
	leader := it.Leader
	it.update, it.LinkedTo = 'h', leader.Path
	if !o.hardLinks {
		it.update = '.'
	}
	if it.Type != meta.File { // whose old target or device number rsync does not look at
		it.Change.Content = false
	}
	switch {
	case it.Change.Basis == plan.InReference && o.req.Policy.References != plan.ToLink:
		if it.Type != meta.File || it.Change.Content || isTransfer(leader.Change) && !o.req.Write.DryRun {
			it.Change = plan.Change{}
		}
	case it.Change.Basis == plan.InReference:
		isLinked := !isTransfer(leader.Change) && leader.Change.Aspects == 0 && (it.Type == meta.File || !o.req.Write.DryRun)
		if fromReference = leader.WasSame && isLinked; !fromReference {
			it.Change = plan.Change{}
		}
	case leader.WasSame && o.req.Write.DryRun:
		it.LinkedTo = ""
	case leader.WasSame && !isTransfer(leader.Change), it.Verb == event.Current:
		it.LinkedTo, it.Change = "", plan.Change{Basis: plan.InDest}
	}
	return fromReference
}

// afterChown describes a set-id file whose owner changes. rsync looks at it again
// once it has the new owner, and sees only that the kernel has cleared the bits.
func (o *output) afterChown(it *entry) {
	const setUID, setGID, groupRuns = 0o4000, 0o2000, 0o010
	change := &it.Change
	if change.OldSetID == 0 || change.Aspects&(meta.Owner|meta.Group) == 0 {
		return
	}
	left := change.OldSetID &^ setUID
	if left&groupRuns != 0 {
		left &^= setGID
	}
	change.Aspects = change.Aspects&^(meta.Owner|meta.Group|meta.Mode) | meta.Mode.If(o.perms && left != it.Source.Mode&meta.Permissions)
}

// attributes is the "cstpoguax" of an itemized line.
func (o *output) attributes(a event.Action, update byte) string {
	change := a.Change
	if change.Basis == plan.NoCopy {
		return "+++++++++"
	}
	letters := []byte(".........")
	mark := func(at int, letter byte, condition bool) {
		if condition {
			letters[at] = letter
		}
	}
	isFile := a.Type == meta.File
	omitsTime := a.Type == meta.Symlink && o.req.Policy.Keep.OmitLinkTimes || a.Type == meta.Directory && (o.req.Policy.Keep.OmitDirTimes || o.backsUpInPlace())
	isRemade := update != '.' && update != 'h' && (change.Content || change.Aspects != 0)
	mark(0, 'c', change.Content && (!isFile || o.checksum && update != 'h') || update == 'c' && !isFile && a.Type != meta.Directory && change.Aspects != 0)
	mark(1, 's', change.Size)
	mark(2, 't', change.Aspects&meta.Mtime != 0 || isRemade && omitsTime)
	mark(2, 'T', isRemade && !o.times)
	mark(3, 'p', change.Aspects&meta.Mode != 0)
	mark(4, 'o', change.Aspects&meta.Owner != 0)
	mark(5, 'g', change.Aspects&meta.Group != 0)
	mark(6, 'u', change.Aspects&meta.Atime != 0)
	mark(7, 'a', change.Aspects&meta.ACL != 0 && (update != 'h' || o.req.Write.DryRun))
	mark(8, 'x', change.Aspects&meta.Xattrs != 0 && update != 'h')
	if string(letters) == "........." && update != '>' {
		return unchanged
	}
	return string(letters)
}
