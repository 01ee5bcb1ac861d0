package sourcetest

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"ringsync/internal/content/patch"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/test/testenv"
)

// recorder is a Visitor that notes each call, and each that comes out of order.
type recorder struct {
	skip    string
	leavers atomic.Int32 // how many more readers leave early

	mu                sync.Mutex
	entries           map[string]*source.Request
	selected, leftOut []string // in the root
	left, problems    []string
}

func newRecorder() *recorder { return &recorder{entries: map[string]*source.Request{}} }

type dir struct {
	path          string
	parent        *dir
	visited, left bool
}

func (d *dir) Path() string { return d.path }

func (r *recorder) expect(condition bool, problem string) {
	if !condition {
		r.problems = append(r.problems, problem)
	}
}

func (r *recorder) Enter(listing *source.Listing, above source.Dir) source.Dir {
	r.mu.Lock()
	defer r.mu.Unlock()
	parent, _ := above.(*dir)
	r.expect(listing.Inode.Stat.IsDir() && (parent == nil) == (listing.Path == "."), "bad listing of "+listing.Path)
	if parent == nil {
		r.selected, r.leftOut = slices.Sorted(listing.Entries.Selected()), slices.Sorted(listing.Entries.LeftOut([]string{"LEFT-OUT"}))
		r.expect(listing.Entries.IsSelected("link") && listing.Entries.IsLeftOut("left-out") && !listing.Entries.IsLeftOut("link"), "bad names")
	}
	if listing.Path == r.skip {
		return nil
	}
	return &dir{path: listing.Path, parent: parent}
}

func (r *recorder) Visit(entry source.Entry, st *meta.Stat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := path.Join(entry.Dir.Path(), entry.Name)
	r.expect(r.entries[name] == nil && !entry.Dir.(*dir).visited, name+" came twice, or late")
	r.entries[name] = &source.Request{Entry: entry, Inode: plan.Inode{Stat: *st}}
}

func (r *recorder) Visited(d source.Dir) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d.(*dir).visited = true
}

func (r *recorder) Leave(left source.Dir) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := left.(*dir)
	r.expect(d.visited && !d.left && (d.parent == nil || !d.parent.left), d.path+" was left out of order")
	d.left, r.left = true, append(r.left, d.path)
}

func (r *recorder) Fail(err *fs.PathError, _ int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expect(false, err.Error())
}

func (*recorder) Idle()   {}
func (*recorder) Resume() {}

func (r *recorder) WantsToLeave() bool { return r.leavers.Add(-1) >= 0 }

// target is a temporary file.
type target struct {
	t                      *testing.T
	createErr, reserveErr  error
	wantsNothing, reserved bool
	file                   *os.File
}

func (t *target) Create() (fd int, device uint64, err error) {
	if t.wantsNothing || t.createErr != nil {
		return -1, 0, t.createErr
	}
	if t.file, err = os.CreateTemp(t.t.TempDir(), ""); err != nil {
		return -1, 0, err
	}
	t.t.Cleanup(func() { _ = t.file.Close() })
	return int(t.file.Fd()), 0, nil
}

func (t *target) WantsBytes() bool         { return !t.wantsNothing }
func (*target) Holds() int64               { return 0 }
func (*target) MayClone() bool             { return false }
func (*target) HasBasis() bool             { return false }
func (*target) Clone()                     {}
func (*target) OpenBasis() patch.Basis     { return patch.Basis{} }
func (*target) WillBeFlushed() bool        { return true }
func (*target) SuitsDirect() bool          { return false }
func (*target) BypassCache() int           { return 0 }
func (t *target) Reserve(_, _ int64) error { t.reserved = true; return t.reserveErr }
func (t *target) SetSize(size int64) error { return t.file.Truncate(size) }

func (t *target) content() []byte {
	data, err := os.ReadFile(t.file.Name())
	testenv.Check(t.t, err)
	return data
}
