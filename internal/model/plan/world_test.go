package plan_test

import (
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// policies returns those of "ringsync sync" and of "ringsync rsync -a", as root.
func policies() [2]plan.Policy {
	root := meta.User{MayChown: true, MaySecure: true}
	return [2]plan.Policy{{User: root}, {
		User:    root,
		Compare: plan.Comparison{WholeSeconds: true},
		Dialect: plan.Rsync,
		Keep:    plan.Keeping{Omit: meta.ACL | meta.Xattrs | meta.HardLinks},
	}}
}

// world is the truth about one name. A decision sees only the facts that it asks for.
type world struct {
	policy       plan.Policy
	source, copy plan.Inode
	fs           plan.Traits
	best         *meta.Meta
	recorded     *plan.Hash
	ownNames     uint32

	noCopy, inReference, unreadable, rivals, taken, inOrder bool
}

func hash(content string) (sum plan.Hash) { copy(sum[:], content); return sum }

func newWorld(policy plan.Policy, edits []edit) *world {
	written := meta.Time{Sec: 1_600_000_000}
	w := &world{policy: policy, fs: plan.Traits{Native: true, Learned: true, Precision: 1}, ownNames: 1}
	w.source = plan.Inode{Sum: hash("data"), LinkTarget: "here", Stat: meta.Stat{
		ID: meta.ID{Ino: 1}, Mode: uint32(meta.File) | 0o644, Links: 1, Size: 4, Blocks: 8, Mtime: written, Ctime: written,
	}}
	w.copy = w.source
	w.copy.Stat.ID.Ino, w.copy.Stat.Ctime.Sec = 2, written.Sec+100
	for _, change := range edits {
		change(w)
	}
	return w
}

func (w *world) facts() *plan.Facts {
	f := &plan.Facts{Source: &plan.Inode{Stat: w.source.Stat}, FS: plan.Traits{Native: w.fs.Native}, Recorded: w.recorded, InOrder: w.inOrder}
	if !w.noCopy {
		f.Copy = &plan.Copy{Inode: plan.Inode{Stat: w.copy.Stat}, InReference: w.inReference, OwnNames: w.ownNames, Rivals: w.rivals}
	}
	return f
}

func reveal(known, truth *plan.Inode, fact plan.Fact) {
	switch known.Known |= fact; fact {
	case plan.Xattrs:
		known.Xattrs = truth.Xattrs
	case plan.LinkTarget:
		known.LinkTarget = truth.LinkTarget
	case plan.Sum:
		known.Sum = truth.Sum
	}
}

// answer meets needs until ask has none.
func (w *world) answer(t *testing.T, f *plan.Facts, ask func() plan.Need) {
	for range 20 {
		need := ask()
		switch {
		case !need.Any():
			return
		case need.Source != 0:
			reveal(f.Source, &w.source, need.Source)
		case need.Copy == plan.FSTraits:
			f.FS = w.fs
		default:
			reveal(&f.Copy.Inode, &w.copy, need.Copy)
			f.Copy.Unreadable, f.Copy.Best, f.Copy.Claimed, f.Copy.Born = w.unreadable, w.best, !w.taken, w.copy.Stat.Ctime
		}
	}
	t.Fatal("the needs do not end")
}

type edit func(*world)

func with(edits ...edit) []edit { return edits }

func noCopy(w *world)     { w.noCopy = true }
func otherBytes(w *world) { w.copy.Sum = hash("other") }
func olderCopy(w *world)  { w.copy.Stat.Mtime.Sec -= 60 }
func longerCopy(w *world) { w.copy.Stat.Size++ }
func otherMode(w *world)  { w.copy.Stat.Mode ^= 0o040 }

func recorded(content string) edit { return func(w *world) { w.recorded = new(hash(content)) } }

func sourceIs(kind meta.Type) edit {
	return func(w *world) { w.source.Stat.Mode = uint32(kind) | 0o644 }
}

func bothAre(kind meta.Type) edit {
	return func(w *world) { w.source.Stat.Mode, w.copy.Stat.Mode = uint32(kind)|0o644, uint32(kind)|0o644 }
}

// outcome is a decision, and whether it cost a read of the copy's content.
type outcome struct {
	op                      plan.Op
	why                     problem.Code
	looksCurrent, readsCopy bool
}

var create, keep = is(plan.Create), is(plan.Keep)

func is(op plan.Op) outcome           { return outcome{op: op} }
func refuse(why problem.Code) outcome { return outcome{op: plan.Refuse, why: why} }
func (o outcome) reading() outcome    { o.readsCopy = true; return o }

func both(o outcome) [2]outcome           { return [2]outcome{o, o} }
func each(sync, rsync outcome) [2]outcome { return [2]outcome{sync, rsync} }

type row struct {
	name  string
	edits []edit
	want  [2]outcome
}

// check also decides each row after explaining it, since what is printed must not change what is done.
func check(t *testing.T, decide func(*plan.Policy, *plan.Facts) plan.Decision, rows []row) {
	for _, r := range rows {
		for i, policy := range policies() {
			t.Run(r.name+[]string{"/sync", "/rsync"}[i], func(t *testing.T) {
				for _, explained := range []bool{false, true} {
					w := newWorld(policy, r.edits)
					f := w.facts()
					if explained {
						w.answer(t, f, func() plan.Need { _, need := plan.Explain(&w.policy, f); return need })
					}
					var d plan.Decision
					w.answer(t, f, func() plan.Need { d = decide(&w.policy, f); return d.Need })
					got := outcome{d.Op, d.Why, d.LooksCurrent, f.Copy != nil && f.Copy.Inode.Known&plan.Sum != 0}
					if explained {
						got.readsCopy = r.want[i].readsCopy
					}
					if got != r.want[i] {
						t.Errorf("explained: %v; got %+v, want %+v", explained, got, r.want[i])
					}
				}
			})
		}
	}
}
