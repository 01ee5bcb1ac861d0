package rsync

import (
	"strings"

	"ringsync/internal/event"
	"ringsync/internal/meta"
	"ringsync/internal/plan"
)

// action prints one change as rsync would.
func (o *output) action(a event.Action) {
	switch a.Verb {
	case event.Backup, event.SkipMount:
	case event.SkipType:
		o.skipped(a)
	case event.NotEmpty:
		o.info("cannot delete non-empty directory: " + o.escape(a.Path))
	case event.Delete:
		o.totals.deleted.add(a.Type)
		if o.itemize {
			o.info("*deleting   " + o.name(a))
		} else if o.namesItems() {
			o.info("deleting " + o.name(a))
		}
	default:
		o.item(a)
	}
}

func (o *output) item(a event.Action) {
	update := updateLetter(a)
	if o.totals.count(a, update == '>'); !o.namesItems() || a.FromSnapshot {
		return
	}
	attributes := o.attributes(a, update)
	unremarkable := strings.TrimSpace(attributes) == "" && (update == '.' || a.Change.Basis == plan.InSnapshot && update != '>')
	switch {
	case unremarkable:
	case o.itemize:
		o.info(string([]byte{update, "fdLDS"[kindOf(a.Type)]}) + attributes + " " + o.name(a))
	case update == '>' || update == 'h' || a.Change.Basis == plan.NoCopy || a.Change.Content || a.Type == meta.Directory:
		o.info(o.name(a))
	}
	if update == '>' && o.progress && !o.progress2 && !o.dryRun {
		r := o.meter.Read()
		r.Files, r.TotalFiles = r.Files+1, max(r.TotalFiles, r.Files+1) // the meter has yet to count this one
		o.write("\r" + o.progressLine(r, a.Size, 100, 0) + "\n")
	}
}

// updateLetter tells what happened in rsync's eyes, for which an entry that
// was made anew only to spare its inode's other names had its metadata changed.
func updateLetter(a event.Action) byte {
	sameContent := a.Change.Basis != plan.NoCopy && !a.Change.Content
	switch {
	case a.Verb == event.Link:
		return 'h'
	case sameContent && a.Change.Basis == plan.InDest:
		return '.'
	case a.Verb == event.Copy && !sameContent:
		return '>'
	}
	return 'c'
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
	keepsTime := o.times && (a.Type != meta.Symlink || !o.omitLinkTimes)
	mark(0, 'c', change.Content && (!isFile || o.checksum) || update == 'c' && !isFile && a.Type != meta.Directory && change.Aspects != 0)
	mark(1, 's', change.Size)
	mark(2, 't', change.Aspects&meta.Mtime != 0)
	mark(2, 'T', !keepsTime && change.Content && update != 'h')
	mark(3, 'p', change.Aspects&meta.Mode != 0)
	mark(4, 'o', change.Aspects&meta.Owner != 0)
	mark(5, 'g', change.Aspects&meta.Group != 0)
	mark(6, 'u', change.Aspects&meta.Atime != 0)
	mark(7, 'a', change.Aspects&meta.ACL != 0 && update != 'h')
	mark(8, 'x', change.Aspects&meta.Xattrs != 0 && update != 'h')
	if string(letters) == "........." && update != '>' {
		return "         "
	}
	return string(letters)
}

// sourceName spells a path in the destination as its operand did.
func (o *output) sourceName(path string) string {
	if o.transfer.renamed != "" {
		return o.transfer.renamed
	}
	if o.transfer.allAbsolute && path != "." {
		return "/" + path
	}
	return path
}

func (o *output) name(a event.Action) string {
	name := o.escape(a.Path)
	if a.Verb != event.Delete {
		name = o.escape(o.sourceName(a.Path))
	}
	switch {
	case a.Type == meta.Directory:
		return name + "/"
	case a.Verb == event.Link:
		return name + " => " + o.escape(a.LinkedTo)
	case a.LinkTarget != "":
		return name + " -> " + o.escape(a.LinkTarget)
	}
	return name
}
