package dest

import (
	"cmp"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/backup"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

func (t *Tree) openBackups() {
	place := t.places.Backups.Place
	if place == nil && t.cfg.BackupSuffix == "" {
		return
	}
	t.backups = &backup.Store{
		Place: place, Path: cmp.Or(t.places.Backups.Path, t.places.Root.Path), Suffix: t.cfg.BackupSuffix, KeepsEarlier: !t.policy.IsRsync(),
		Stager: t.stager, Flusher: &t.flusher, Volumes: &t.volumes,
	}
	if place != nil && place.Exists() {
		t.stager.Sweep(place.Base)
	}
}

// StaysAsBackup reports an entry that Remove has only renamed.
func (t *Tree) StaysAsBackup(name string) bool {
	return t.backups.Wants(name, backup.Removed) && t.backups.Place == nil && !t.disk.Pretends()
}

// backUp saves an entry of the open directory, if backups are made.
func (d *Dir) backUp(at fsx.Ref, st *meta.Stat, fate backup.Fate) error {
	t := d.tree
	// A torn file is of no use, and the whole one has had its backup.
	if !t.backups.Wants(at.Name, fate) || d.IsTorn(at.Name) {
		return nil
	}
	err := t.backups.Save(t.log.Context(), backup.Original{Dir: d, Volume: d.fs, At: at, Stat: *st}, fate)
	if err == nil {
		t.log.Act(event.Action{Verb: event.Backup, Type: st.Type()}, d, at.Name)
	}
	return err
}

// Ancestor implements backup.Dir.
func (d *Dir) Ancestor(levels int) meta.Meta {
	for ; levels > 0 && d.parent != nil; levels-- {
		d = d.parent
	}
	return d.found.Meta()
}

// checkBackupsCanClone refuses a run that would have to copy each file whole, to update it in place.
func (t *Tree) checkBackupsCanClone() error {
	root, backups := t.places.Root.Place, t.places.Backups.Place
	if !t.policy.Existing.InPlace || backups == nil || t.policy.IsRsync() {
		return nil
	}
	refusal := problem.At(problem.BackupsNeedReflinks, t.places.Backups.Path)
	if !t.cfg.Clone || !fsx.FilesystemOf(root.Base).MayReflink() {
		return refusal
	}
	var files [2]int
	for i, dir := range []int{root.Base, backups.Base} {
		var err error
		if files[i], err = t.disk.OpenToWrite(fsx.Ref{FD: dir, Name: ".", Follow: true}, unix.O_TMPFILE|unix.O_RDWR, 0o600); err != nil {
			return nil // it cannot be tried here, and a backup that cannot be a reflink is still made
		}
		defer fsx.Close(files[i])
	}
	if fsx.Clone(files[1], files[0]) != nil {
		return refusal
	}
	return nil
}
