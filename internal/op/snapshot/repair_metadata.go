package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/dest/disk"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// eachNamesake offers what has the fault's path in each snapshot, from the nearest in time on, until take returns true.
func (r *repair) eachNamesake(f *fault, take func(fsx.Ref) bool) {
	snapshots := slices.Clone(r.catalog.snapshots)
	slices.SortStableFunc(snapshots, func(a, b Snapshot) int { return cmp.Compare(a.Time.Sub(f.in.Time).Abs(), b.Time.Sub(f.in.Time).Abs()) })
	c := cursor{root: r.store.dir}
	defer c.close()
	for _, s := range snapshots {
		if ref, st, err := c.look(s.pathOf(f.want.Path)); err == nil && s.isFinished() && st.Type() == f.want.Type && take(ref) {
			return
		}
	}
}

// metadataFor goes by the damaged entry itself, by its nearest namesake, or by the source. With none of these, the entry is private.
func (r *repair) metadataFor(f *fault) (want meta.Meta) {
	found := false
	r.eachNamesake(f, func(ref fsx.Ref) bool {
		var err error
		want, err = ref.Meta()
		found = err == nil
		return found
	})
	if !found {
		want = meta.Meta{Mode: uint32(f.want.Type) | 0o600, Mtime: meta.Time{Sec: f.in.Time.Unix()}, Ignored: meta.Owner | meta.Group}
		if st, err := r.source.Look(f.want.Path); err == nil && st.Type() == f.want.Type {
			want = st.Meta(nil)
		} else if f.want.Type == meta.Directory {
			want.Mode |= 0o100
		}
	}
	if f.want.Type != meta.File {
		return want
	}
	// Privileges go only to the content that had them, and a confined client can write an index of its own.
	if want.Mtime = f.want.Mtime; f.inode == (meta.ID{}) || r.env.Within != "" {
		want.Mode &^= unix.S_ISUID | unix.S_ISGID
		want.Xattrs = slices.DeleteFunc(slices.Clone(want.Xattrs), func(a meta.Xattr) bool { return a.Name == "security.capability" })
	}
	return want
}

// dress gives a staged entry its metadata. A directory stays open to its owner until restoreDirs.
func (r *repair) dress(staged fsx.Ref, f *fault) error {
	have, err := staged.Meta()
	if err != nil {
		return err
	}
	want := r.metadataFor(f)
	if f.want.Type == meta.Directory {
		want.Mode |= 0o700
	}
	lost, err := disk.Real(&plan.Policy{User: fsx.CurrentUser()}).SetMetadata(staged, want, have, true)
	if err == nil && f.inode != (meta.ID{}) && lost&meta.Owner != 0 {
		return errors.New("a new copy could not keep its owner; repair as root")
	}
	return err
}

// undoNote has the mode and time that each directory is to be left with. It outlasts a power cut, and the next repair finishes the work.
type undoNote struct {
	Format int       `json:"format"`
	Dirs   []dirNote `json:"dirs"`
}

type dirNote struct {
	Path []byte `json:"path"`
	Mode uint32 `json:"mode"`
	Sec  int64  `json:"sec"`
	Nsec int64  `json:"nsec"`
}

func (r *repair) noteDirs() error {
	note, seen := undoNote{Format: 1}, map[string]bool{}
	add := func(dir string, m meta.Meta) {
		note.Dirs, seen[dir] = append(note.Dirs, dirNote{[]byte(dir), m.Mode & meta.Permissions, m.Mtime.Sec, m.Mtime.Nsec}), true
	}
	for _, f := range r.faults {
		if f.want.Path == "" || f.kind == Added {
			continue
		}
		if parent := path.Dir(f.path()); !seen[parent] {
			if st, err := lookAt(r.store.dir, parent); err == nil {
				add(parent, st.Meta(nil))
			}
		}
		if f.want.Type == meta.Directory {
			add(f.path(), r.metadataFor(f))
		}
	}
	content, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return r.store.replace(undoName, content, 0o600)
}

// restoreDirs carries out the note, if there is one. It reports whether all that was mended is on the disk.
func (r *repair) restoreDirs() bool {
	s := r.store
	content, err := readAll(s.control, undoName)
	if errors.Is(err, fs.ErrNotExist) {
		return true
	}
	var note undoNote
	if err == nil && json.Unmarshal(content, &note) != nil { // which costs only some times
		note = undoNote{}
	}
	for _, dir := range slices.Backward(note.Dirs) {
		if err := s.restoreDir(dir); err != nil && !isAbsent(err) {
			r.log.Fail(s.failure("restore", string(dir.Path), err))
		}
	}
	r.clearStage()
	if err = cmp.Or(err, fsx.Syncfs(s.dir)); err == nil {
		err = cmp.Or(fsx.At(s.control, undoName).Unlink(false), flushDir(s.control))
	}
	if err != nil {
		r.log.Fail(s.failure("flush", ".", err))
	}
	return err == nil
}

func (s *store) restoreDir(dir dirNote) error {
	if !isPlain(string(dir.Path)) {
		return unix.EINVAL
	}
	fd, err := fsx.OpenLong(s.dir, string(dir.Path), unix.O_RDONLY, false)
	if err != nil {
		return err
	}
	defer fsx.Close(fd)
	mtime := meta.Time{Sec: dir.Sec, Nsec: dir.Nsec}
	if st, err := fsx.FD(fd).Describe(); err != nil || st.Mode&meta.Permissions == dir.Mode && st.Mtime == mtime {
		return err
	}
	return cmp.Or(fsx.FD(fd).Chmod(dir.Mode), fsx.FD(fd).SetTimes(unix.Timespec{Nsec: unix.UTIME_OMIT}, fsx.Timespec(mtime)))
}
