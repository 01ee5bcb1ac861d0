package move

import (
	"errors"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/trail"
	"ringsync/internal/sys/fsx"
)

// The names of one file leave the source together, and in the same way. Once
// one has gone, no later run could tell that its copy belongs with the others.

var errOtherName = errors.New("another hard link to it could not be moved, so it stays")

// countName is given each entry that a sync finds.
func (m *mover) countName(st *meta.Stat) {
	if st.Links > 1 && !st.IsDir() && m.req.Policy.Skip.Selects(st) {
		m.names[st.ID]++
	}
}

// withoutPartedLinks holds back the names of a file of which another name has failed.
func (m *mover) withoutPartedLinks(all []*arrival) []*arrival {
	if m.summary.Failed == 0 { // a name that has vanished holds nothing back
		return all
	}
	for _, a := range all {
		if m.names[a.order.ID] > 0 {
			m.names[a.order.ID]--
		}
	}
	return slices.DeleteFunc(all, func(a *arrival) bool {
		isParted := m.names[a.order.ID] > 0
		if isParted {
			m.fail(problem.Entry("remove", m.spell(a.order.Tree, a.at.String()), errOtherName))
		}
		return isParted
	})
}

// linkedName waits for the end of the walk, when all the names of its file are known.
type linkedName struct {
	at   *trail.Path
	stat meta.Stat
}

func (r *renamer) noteLinked(entry string, st *meta.Stat) {
	r.linked = append(r.linked, linkedName{r.paths.To(entry), *st})
	r.mustCopy[st.ID] = r.mustCopy[st.ID] || !r.expectsToRename(entry, st)
}

func (r *renamer) expectsToRename(entry string, st *meta.Stat) bool {
	if r.source.rules.has(entry) || r.enterDirOf(entry) != nil {
		return false
	}
	for _, dir := range []int{r.from, r.to} {
		if unix.Faccessat(dir, ".", unix.W_OK, unix.AT_EACCESS) != nil {
			return false
		}
	}
	old, err := fsx.At(r.to, path.Base(r.pair.Counterpart(entry))).Describe()
	return err == unix.ENOENT || err == nil && (old.ID == st.ID || r.req.Move.Overwrite && old.Type() == st.Type())
}
