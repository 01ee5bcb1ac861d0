package send

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Remover is the source's half of a move. The sender passes it orders only for entries that it has listed.
type Remover interface {
	Obey(context.Context, []event.Order) []event.Outcome
	Close()
}

// A query may be about a path that no walk has come to yet. It is answered only
// for paths that a walk could come to.

func (s *Sender) answer(q *protocol.Query) {
	a := &protocol.Answer{Number: q.Number}
	switch q.Topic {
	case protocol.State:
		var st meta.Stat
		if st, a.Err = s.look(q.Path); a.Err == nil {
			a.Inode = &plan.Inode{Stat: st}
		}
	case protocol.Names:
		s.gather(a, s.selectedNames(q.Path))
	case protocol.LeftOut:
		s.gather(a, s.leftOut(q.Path, q.Like))
	case protocol.Obey:
		if s.opts.Remover != nil && !slices.ContainsFunc(q.Orders, s.isUnlisted) {
			for i := range q.Orders {
				q.Orders[i].Tree = s.pass.Load().entry(operand.Split(q.Orders[i].Path)).Tree
			}
			a.Outcomes = s.opts.Remover.Obey(s.ctx, q.Orders)
		}
	case protocol.LostMount:
		a.LostMount = s.local.LostMount()
	case protocol.MayDelete:
		if s.opts.MayDelete != nil {
			a.Yes = s.opts.MayDelete(s.local)
		} else {
			a.LostMount = s.lostMount()
			a.Yes = a.LostMount == ""
		}
	}
	s.conn.Send(a)
}

func (s *Sender) isUnlisted(entry event.Order) bool {
	p := s.pass.Load()
	if p == nil {
		return true
	}
	dir, name := operand.Split(entry.Path)
	names, _ := p.listedIn(dir)
	_, listed := names.Find(name)
	return !listed
}

// gather sends all but the last part of a list, which it leaves in the answer.
func (s *Sender) gather(a *protocol.Answer, names iter.Seq2[string, error]) {
	const namesPerAnswer = 4096
	for name, err := range names {
		if a.Err = cmp.Or(err, s.ctx.Err()); a.Err != nil {
			return
		}
		if a.Names = append(a.Names, name); len(a.Names) == namesPerAnswer {
			s.conn.Send(&protocol.Answer{Number: a.Number, More: true, Names: a.Names})
			a.Names = a.Names[:0]
		}
	}
}

func (s *Sender) look(path string) (meta.Stat, error) {
	if above, _ := operand.Split(path); path != "." && !s.enters(above) {
		return meta.Stat{}, unix.ENOENT
	}
	st, err := s.local.Look(path)
	if path != "." && !s.opts.Select.Selects(path, err != nil || st.IsDir()) {
		return meta.Stat{}, unix.ENOENT
	}
	return st, err
}

// enters is false for a directory that is not selected, or that lies on a device which walks keep out of.
func (s *Sender) enters(dir string) bool {
	if dir == "." {
		return true
	}
	if !s.opts.Select.Selects(dir, true) {
		return false
	}
	st, err := s.local.Look(dir)
	root := s.offer.Root.Stat
	if top, isBelow := s.opts.Select.Tops.Of(dir); isBelow && s.opts.Select.OneFileSystem {
		root, _ = s.local.Look(top.Name)
	}
	return err != nil || !s.opts.Select.OneFileSystem || st.ID.Dev == root.ID.Dev
}

func (s *Sender) selectedNames(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if !s.enters(dir) {
			return
		}
		for name, err := range s.local.Names(dir) {
			if listed := (walk.Options{List: s.opts.Select.List}); (err != nil || listed.Selects(fsx.Join(dir, name), true)) && !yield(name, err) {
				return
			}
		}
	}
}

// leftOut tells no name that the receiver has not named itself, but for its case.
func (s *Sender) leftOut(dir string, like []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var listed protocol.NameIndex
		found := false
		if p := s.pass.Load(); p != nil {
			listed, found = p.listedIn(dir)
		}
		if !found || !s.enters(dir) {
			yield("", fs.ErrNotExist)
			return
		}
		keys := map[string]bool{}
		for _, name := range like {
			keys[plan.FoldKey(name)] = true
		}
		for name, err := range s.local.AllNames(dir) {
			if _, selected := listed.Find(name); (err != nil || !selected && keys[plan.FoldKey(name)]) && !yield(name, err) {
				return
			}
		}
	}
}
