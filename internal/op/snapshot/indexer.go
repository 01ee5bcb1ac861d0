package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/index"
	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// indexer serves the job that fills a snapshot, as its Indexer.
type indexer struct {
	earlier map[string]*earlierTree // by the name of its directory
	draft   *draft                  // nil in a dry run

	mu     sync.Mutex
	unread []string
}

// earlierTree is a snapshot that the run links to, or continues.
type earlierTree struct {
	Snapshot
	ctx      context.Context
	dir      int        // that holds the snapshots
	index    *indexFile // nil if it has none
	findings findings
	suspects suspects
	// isAllSuspect says that it has damage which is not among the findings.
	isAllSuspect bool

	mu      sync.Mutex
	trouble error // the first with its index
}

// openIndexes takes the directory of snapshots, which is negative in a dry run if there is none.
func (r *run) openIndexes(ctx context.Context, dir int) (err error) {
	r.indexer = &indexer{earlier: map[string]*earlierTree{}}
	if r.store != nil {
		if r.indexer.draft, err = r.store.newDraft(); err != nil {
			return err
		}
	}
	if dir < 0 {
		return nil
	}
	found := readFindings(dir)
	damaged := found.suspects()
	open := func(name string, of Snapshot) {
		tree := &earlierTree{Snapshot: of, ctx: ctx, dir: dir, findings: found, suspects: damaged, isAllSuspect: hasUnlistedDamage(dir, of)}
		tree.index, tree.trouble = openIndex(dir, of.id())
		if errors.Is(tree.trouble, fs.ErrNotExist) && (of.State == Unfinished || !r.catalog.records[of.id()].Indexed) {
			tree.trouble = nil
		}
		r.indexer.earlier[name] = tree
	}
	for _, base := range r.catalog.bases() {
		open(base.Name(), base)
	}
	if r.continues != (Snapshot{}) {
		open(r.tree.Name(), r.continues)
		r.indexer.earlier[r.tree.Name()].Snapshot = r.tree
	}
	return nil
}

// closeIndexes names those that were of no use.
func (r *run) closeIndexes() {
	for _, tree := range r.indexer.earlier {
		if tree.trouble != nil {
			r.warn(text.Error(problem.Entry("read", fsx.Under(r.path, indexPath(tree.id())), tree.trouble)) + "; files were compared by content instead")
		}
		if tree.index != nil {
			tree.index.close()
		}
	}
	if r.indexer.draft != nil {
		r.indexer.draft.close()
	}
}

func (x *indexer) Of(name string) job.Indexed {
	if tree := x.earlier[name]; tree != nil && tree.index != nil {
		return tree
	}
	return nil
}

func (x *indexer) Add(e index.Entry) {
	if x.draft != nil {
		x.draft.Add(e)
	}
}

func (x *indexer) Unread(path string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.unread = append(x.unread, path)
}

func (t *earlierTree) Find(path string) *index.Entry {
	if t.index == nil {
		return nil
	}
	e, err := t.index.Find(path)
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.trouble = err
	}
	return e
}

func (t *earlierTree) FindSource(src *meta.Stat) *index.Entry { return t.index.FindSource(src) }

// IsDamaged reads the copy if a check has found any with that hash damaged, or could not say which. This one may be another, or mended.
func (t *earlierTree) IsDamaged(e *index.Entry) bool {
	if !t.suspects[e.Sum] && !t.isAllSuspect {
		return false
	}
	parent, err := fsx.OpenDir(t.dir, path.Dir(t.Name()+"/"+e.Path), unix.O_PATH, false)
	if err != nil {
		return true
	}
	defer fsx.Close(parent)
	sum, err := hashCopy(t.ctx, fsx.At(parent, path.Base(e.Path)))
	return err != nil || sum != e.Sum
}

// hashCopy reads a regular file from the device.
func hashCopy(ctx context.Context, file fsx.Ref) (index.Sum, error) {
	hasher := newReader()
	defer hasher.Close()
	sum, _, err := hasher.Named(ctx, file, true)
	return shorten(sum), err
}
