package rsync

import (
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
)

// action holds the lines for one event, as rsync would word them.
func (o *output) action(a event.Action) {
	switch a.Verb {
	case event.Backup:
		o.remark(a, "backup", "backed up ", " to "+o.escape(o.backupName(a.Path)))
	case event.SkipMount:
		o.remark(a, "mount", "[sender] skipping mount-point dir ", "")
	case event.SkipType:
		o.skipped(a)
	case event.SkipNewer:
		o.remark(a, "skip", "", " is newer")
	case event.SkipExisting:
		o.remark(a, "skip", "", " exists")
	case event.SkipNew:
		o.remark(a, "skip", `not creating new `+map[bool]string{true: "directory", false: "file"}[a.Type == meta.Directory]+` "`, `"`)
	case event.SkipSize:
		o.remark(a, "skip", "", map[bool]string{true: " is over max-size", false: " is under min-size"}[a.Size > o.sizes.Max])
	case event.NotEmpty:
		line := "cannot delete non-empty directory: " + o.escape(a.Path)
		o.hold(record{key: o.keyOf(a), printed: line, logged: line})
	case event.Delete:
		o.deleted(a)
	default:
		o.item(a)
	}
}

// remark says something about an entry, if --info asks for that subject.
func (o *output) remark(a event.Action, subject, before, after string) {
	if o.level(subject) > 0 {
		line := before + o.escape(o.sourceName(a.Path)) + after
		o.hold(record{key: o.keyOf(a), printed: line, logged: line})
	}
}

func (o *output) backupName(path string) string {
	if o.backupDir != "" {
		path = o.backupDir + "/" + path
	}
	return path + *o.suffix
}

func (o *output) deleted(a event.Action) {
	o.totals.deleted.Add(a.Type)
	if o.printed == nil && o.logged == nil && o.level("del") == 0 {
		return
	}
	line := func(f format, evenWithout bool) string {
		switch {
		case f.has('i') || f.has('o'):
			return o.render(f, &entry{Action: a, itemized: "*deleting  "})
		case f != nil || evenWithout:
			return "deleting " + o.name(&a)
		}
		return ""
	}
	o.hold(record{key: o.keyOf(a), printed: line(o.printed, o.level("del") > 0), logged: line(o.logged, false)})
}

func (o *output) item(a event.Action) {
	if !o.explained || o.req.Write.DryRun && o.req.Policy.Skip.New && a.Verb == event.Mkdir && a.Change.OldType == 0 { // only the destination itself, of which rsync then says nothing
		return
	}
	it := o.itemize(a)
	o.totals.count(it.Action, it.update == '>')
	r := record{printed: o.itemLine(o.printed, &it), logged: o.itemLine(o.logged, &it)}
	if it.update == '>' && o.level("progress") == 1 && !o.req.Write.DryRun {
		r.hasProgress, r.size = true, a.Size
	}
	if r != (record{}) {
		r.key = o.keyOf(a)
		o.hold(r)
	}
}

// itemLine is empty for an entry that the format does not call for.
func (o *output) itemLine(f format, it *entry) string {
	switch {
	case f == nil:
	case f.has('i'):
		if it.isChanged || o.namesUnchanged() {
			return o.render(f, it)
		}
	case it.isNamed:
		return o.render(f, it)
	case o.level("name") > 1 && it.isChanged:
		return o.name(&it.Action)
	case o.level("name") > 1 && it.isCurrent:
		return o.name(&it.Action) + " is uptodate"
	}
	return ""
}

// skipped tells of an entry that was passed over. Only an unsafe symlink comes with its target.
func (o *output) skipped(a event.Action) {
	if a.LinkTarget == "" {
		o.remark(a, "nonreg", `skipping non-regular file "`, `"`)
	} else {
		o.remark(a, "name", `ignoring unsafe symlink "`, `" -> "`+o.escape(a.LinkTarget)+`"`)
	}
}
