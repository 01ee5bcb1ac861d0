package mirror

import (
	"path"
	"time"

	"ringsync/internal/content/index"
	"ringsync/internal/core/dest"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// A run that keeps an index takes no file for a copy unless their hashes are equal. It seldom has
// to read one, since the indexes of the earlier trees supply the hashes of all that is untouched.

// Indexer is the index of the destination, and those of earlier trees. Any worker calls it.
type Indexer interface {
	// Of takes the name of the destination's root, or of a reference's. It returns nil if that has no index.
	Of(tree string) Indexed
	// Add takes each entry that is left with a true copy.
	Add(index.Entry)
	// Unread takes each path that the source has, and could not give.
	Unread(path string)
}

// Indexed is a tree that has an index. Its methods return nil for what that lacks.
type Indexed interface {
	Find(path string) *index.Entry
	// FindSource finds a file that may have been renamed since.
	FindSource(src *meta.Stat) *index.Entry
	// IsDamaged reports a file whose copy is known not to have the entry's content.
	IsDamaged(*index.Entry) bool
}

// indexing is a run's part in that. It is nil in a run that keeps no index.
type indexing struct {
	Indexer
	trees []Indexed // the destination, and then each reference
	start time.Time
}

func newIndexing(indexer Indexer, tree *dest.Tree) *indexing {
	if indexer == nil {
		return nil
	}
	x := &indexing{Indexer: indexer, start: time.Now()}
	for reference := range 1 + tree.References() {
		x.trees = append(x.trees, indexer.Of(tree.NameOf(reference)))
	}
	return x
}

// formerPath is where a reference has the copy of a name that has been renamed.
type formerPath struct {
	reference int // 0 if there is none
	dir, name string
}

// consultIndex comes when a copy has been found at e, for the name n.
func (w *worker) consultIndex(t *task, n *name, e dest.Entry, o *offer) {
	x, src, copied := w.run.indexing, t.inode(), &o.copy.Inode
	if x == nil || !src.Stat.IsFile() || !copied.Stat.IsFile() {
		return
	}
	o.copy.Doubted = true
	tree := x.trees[e.Reference]
	if tree == nil {
		return
	}
	listed := tree.Find(n.pathOf(e))
	if listed == nil || listed.Type != meta.File {
		return
	}
	// Inode numbers may be made up where ctimes are.
	isSameFile := listed.Ino == src.Stat.ID.Ino && n.at.dir.hasCtime || !n.at.dir.hasCtime && e.From == ""
	isUntouched := isSameFile && listed.Ctime != (meta.Time{}) && listed.Ctime == src.Stat.Ctime && listed.Mtime == src.Stat.Mtime && listed.Size == src.Stat.Size
	o.wasTouched, o.isOfSameInode = !isUntouched, listed.Ino == src.Stat.ID.Ino
	if o.rejected = o.rejected || tree.IsDamaged(listed); o.rejected {
		return
	}
	if compare := &w.run.policy.Compare; compare.Method == plan.ByContent || compare.ReadBack {
		return
	}
	if isUntouched {
		o.copy.IsOwn = true
		learnSum(src, listed.Sum)
		if listed.NoXattrs && n.at.dir.hasCtime {
			src.Known |= plan.Xattrs
		}
	}
	if listed.Size == copied.Stat.Size && (listed.Mtime == copied.Stat.Mtime || !e.Dir.Traits(false).Native) {
		learnSum(copied, listed.Sum)
	}
}

func learnSum(inode *plan.Inode, sum index.Sum) {
	if inode.Known&plan.Sum == 0 {
		copy(inode.Sum[:], sum[:])
		inode.Known |= plan.Sum
	}
}

// pathOf is quicker than the entry's own answer.
func (n *name) pathOf(e dest.Entry) string {
	if e.From != "" {
		return join(e.From, e.Name)
	}
	if n.path == "" {
		n.path = join(n.at.dir.path, n.at.name)
	}
	return n.path
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// offerFormerCopy looks for the leader under the path that it used to have, and reports whether that is worth judging.
func (w *worker) offerFormerCopy(t *task) bool {
	x, n, src := w.run.indexing, &t.names[0], &t.inode().Stat
	if x == nil || !src.IsFile() || n.former.reference != 0 {
		return false
	}
	for reference := len(x.trees) - 1; reference > 0; reference-- {
		if here := w.offerIn(t, n, reference); x.trees[reference] == nil || here != nil && here.isOfSameInode {
			continue
		}
		listed := x.trees[reference].FindSource(src)
		if listed == nil {
			continue
		}
		n.former = formerPath{reference, path.Dir(listed.Path), path.Base(listed.Path)}
		if o, _ := w.offerAt(t, n, w.entry(n, reference), new(offers)); o != nil {
			n.inReferences[reference-1], t.cursor = o, 0
			return true
		}
		n.former = formerPath{}
	}
	return false
}

// addToIndex follows each name that is left with a true copy.
func (w *worker) addToIndex(t *task, n *name) {
	x, src := w.run.indexing, t.inode()
	if x == nil {
		return
	}
	e := index.Entry{Path: n.pathOf(dest.Entry{}), Type: src.Stat.Type()}
	switch st := &src.Stat; e.Type {
	case meta.Symlink:
		e.Sum = index.SumOfLink(src.LinkTarget)
	case meta.File:
		e.Size, e.Mtime, e.Sum, e.Ino = st.Size, st.Mtime, index.Sum(src.Sum[:]), st.ID.Ino
		e.NoXattrs = src.Known&plan.Xattrs != 0 && len(src.Xattrs) == 0
		if e.Added, t.tookRoom = t.tookRoom, false; t.wasCopied {
			e.Size = t.request.Result.Size // a file in /proc misstates it
		}
		// Where times are in whole seconds, a file can change again without a new ctime.
		const coarsest = 3
		if st.Ctime.Nsec != 0 || st.Ctime.Sec < x.start.Unix()-coarsest {
			e.Ctime = st.Ctime
		}
	}
	x.Add(e)
}

func (x *indexing) addDirectory(d *directory, listing *source.Listing) {
	if x == nil {
		return
	}
	if d.path, d.hasCtime = d.copy.Path(), listing.HasCtime; d.path != "." {
		x.Add(index.Entry{Path: d.path, Type: meta.Directory})
	}
}
