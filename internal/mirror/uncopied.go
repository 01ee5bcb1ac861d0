package mirror

import (
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/text"
)

// uncopied remembers what failed to arrive. It may only have been moved in the
// source, and then what looks extra in the destination is its one good copy.
type uncopied struct {
	mu      sync.Mutex
	sizes   map[int64]bool // of the files that failed
	unknown string         // a new entry that could not even be examined
}

func (u *uncopied) addFile(st *unix.Stat_t) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sizes == nil {
		u.sizes = map[int64]bool{}
	}
	u.sizes[st.Size] = u.sizes[st.Size] || fsx.IsRegular(st)
}

// noteUnexamined records a source path that could hold anything, unless the
// destination has it from an earlier run.
func (w *worker) noteUnexamined(path string) {
	if w.opts.Delete == nil {
		return
	}
	dir, err := fsx.OpenDir(w.destFD, filepath.Dir(path), unix.O_PATH, false)
	if err == nil {
		defer fsx.Close(dir)
		_, err = fsx.At(dir, filepath.Base(path)).Stat()
	}
	if err != nil {
		w.uncopied.mu.Lock()
		defer w.uncopied.mu.Unlock()
		w.uncopied.unknown = path
	}
}

// mayBeOnlyCopy reports an extra file that deletion must pass over for now.
func (w *worker) mayBeOnlyCopy(st *unix.Stat_t) bool {
	if w.opts.Delete.Force || !fsx.IsRegular(st) {
		return false
	}
	u := &w.uncopied
	u.mu.Lock()
	defer u.mu.Unlock()
	const override = "; --force-delete overrides this"
	if u.unknown != "" {
		w.warnOnce("unknown", "no file is deleted, since it may have moved to "+text.Quote(w.pair.Src(u.unknown))+", which was not copied"+override)
	} else if u.sizes[st.Size] {
		w.warnOnce("moved", "extra files as large as one that failed are not deleted, since it may have been moved"+override)
	}
	return u.unknown != "" || u.sizes[st.Size]
}
