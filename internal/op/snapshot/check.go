package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/index"
	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// Tally counts what a check has found. The files and bytes that it read are in the summary.
type Tally struct {
	Snapshots int64
	// These count the lines of faults. Mended is those among them that a repair has put right.
	Damaged, Missing, Added, Indexes, Mended int64
	// Unproven is the files that were read, and for which the source has never vouched.
	Unproven int64
}

// Left returns how many faults remain.
func (t Tally) Left() int64 { return t.Damaged + t.Missing + t.Added + t.Indexes - t.Mended }

// check compares snapshots with their indexes. It leaves the directory unlocked, since it may
// take hours: snapshots are made and removed meanwhile. A lock on the control directory keeps repairs out.
type check struct {
	ctx     context.Context
	req     *request.Request
	log     *event.Log
	tell    func(Line)
	store   *store
	catalog *catalog
	scope   scope
	covered []Snapshot

	hashes                       *inodeTable
	files, bytes, data, unproven atomic.Int64

	mu     sync.Mutex
	faults []*fault
	// rotten has a fault for each damaged inode.
	rotten map[meta.ID]*fault
	// incomplete is the snapshots of which something could not be checked, and finished those whose turn is over.
	incomplete, finished map[Snapshot]bool
	// unindexed is those that have no index to go by.
	unindexed []Snapshot
}

// Check reads each distinct file once, from the device. With DryRun, it stores nothing.
func Check(ctx context.Context, req *request.Request, env *job.Env, tell func(Line)) (job.Result, Tally, error) {
	c, err := openCheck(ctx, req, env, tell, false)
	if err != nil {
		return job.Result{}, Tally{}, err
	}
	defer c.close()
	c.compare()
	c.recordAll(false)
	c.remember()
	return c.end(ctx)
}

func openCheck(ctx context.Context, req *request.Request, env *job.Env, tell func(Line), repairs bool) (_ *check, err error) {
	c := &check{
		req: req, tell: tell, scope: findScope(string(req.Dest().Path), env.Within), hashes: newInodeTable(),
		rotten: map[meta.ID]*fault{}, incomplete: map[Snapshot]bool{}, finished: map[Snapshot]bool{},
	}
	if c.store, err = openStore(c.scope.dir, env.Within); err != nil {
		return nil, err
	}
	if err = c.lock(repairs); err == nil {
		c.catalog, err = c.store.readCatalog()
	}
	if err == nil {
		c.covered, err = c.scope.pick(c.catalog)
	}
	if err == nil && c.scope.top != "." && c.store.find(c.covered[0], c.scope.top) == nil {
		path := c.covered[0].pathOf(c.scope.top)
		_, err = lookAt(c.store.dir, path)
		err = c.store.failure("check", path, err)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	c.log = event.NewLog(ctx, env.Sink)
	c.ctx = c.log.Context()
	return c, nil
}

func (c *check) lock(repairs bool) error {
	how, rival := unix.LOCK_SH, "repairing"
	if repairs {
		if err := c.store.lock(); err != nil {
			return err
		}
		how, rival = unix.LOCK_EX, "checking"
	}
	if !tryLock(c.store.control, how) {
		return fmt.Errorf("another run is %s %s; wait for it", rival, text.Quote(c.store.path))
	}
	return nil
}

func (c *check) close() {
	c.hashes.close()
	c.store.close()
}

func (c *check) end(ctx context.Context) (job.Result, Tally, error) {
	tally := c.report()
	summary := c.log.Close()
	summary.Files, summary.Bytes, summary.Data = c.files.Load(), c.bytes.Load(), c.data.Load()
	tally.Snapshots, tally.Unproven = int64(len(c.finished)), c.unproven.Load()
	return job.Result{Began: true, Summary: summary}, tally, ctx.Err()
}

// isThere is false of a snapshot that has been removed meanwhile, or is being removed.
func (c *check) isThere(s Snapshot) bool {
	_, err := fsx.At(c.store.dir, s.Name()).Stat()
	return !isAbsent(err)
}

func (c *check) fail(in Snapshot, op, path string, err error) {
	c.mu.Lock()
	c.incomplete[in] = true
	c.mu.Unlock()
	if c.isThere(in) {
		c.log.Fail(c.store.failure(op, path, err))
	}
}

func (c *check) warn(sentence string) { c.log.Warn(&problem.Problem{Sentence: sentence}) }

// compare goes through the snapshots that have an index, from the newest on.
func (c *check) compare() {
	c.expect()
	for _, s := range slices.Backward(c.covered) {
		if c.ctx.Err() != nil {
			return
		}
		err := c.compareOne(s)
		hadIndex := c.catalog.records[s.id()].Indexed || c.store.lastCheck(s).Indexed
		switch {
		case err == nil:
			c.finish(s)
			continue
		case errors.Is(err, fs.ErrNotExist) && !hadIndex:
		case errors.Is(err, fs.ErrNotExist):
			c.note(&fault{kind: IndexMissing, in: s})
		case errors.Is(err, index.ErrDamaged) || isRot(err):
			c.note(&fault{kind: IndexDamaged, in: s})
		default:
			c.fail(s, "read", indexPath(s.id()), err)
			continue
		}
		c.unindexed = append(c.unindexed, s)
	}
	c.recall()
	c.findSharers()
}

func (c *check) finish(s Snapshot) {
	if c.ctx.Err() == nil && c.isThere(s) {
		c.finished[s] = true
	}
}

// expect gives the meter the distinct files: all of the oldest snapshot's, and what each later one added.
// What a removed snapshot added is not known, so there may be more.
func (c *check) expect() {
	if c.log.Meter() == nil || c.scope.top != "." {
		return
	}
	var all event.Reading
	for _, s := range c.covered {
		if file, err := openIndex(c.store.dir, s.id()); err == nil {
			t := file.Totals
			all = event.Reading{TotalFiles: max(all.TotalFiles+t.AddedFiles, t.Files), TotalBytes: max(all.TotalBytes+t.AddedBytes, t.Bytes), Counted: true}
			file.close()
		}
	}
	c.log.Meter().ShowTotals(all)
}

// compareOne returns only an error of the index.
func (c *check) compareOne(s Snapshot) error {
	file, err := openIndex(c.store.dir, s.id())
	if err != nil {
		return err
	}
	defer file.close()
	var present atomic.Int64
	crew := c.startCrew(s, func(w *worker, want *index.Entry) {
		if w.compare(want) && want.Path != c.scope.top {
			present.Add(1)
		}
	})
	for entry, readErr := range file.Below(c.scope.top) {
		if err = readErr; err == nil && !isPlain(entry.Path) {
			err = index.ErrDamaged
		}
		if err != nil || c.ctx.Err() != nil {
			break
		}
		crew.add(*entry)
	}
	if crew.wait(); err != nil {
		return err
	}
	return c.findAdded(s, file, present.Load())
}

// findAdded counts the names first, since looking each one up costs more.
func (c *check) findAdded(s Snapshot, file *indexFile, expected int64) (err error) {
	if top := c.scope.top; top != "." {
		if entry, err := file.Find(top); entry == nil {
			c.note(&fault{kind: Added, in: s, want: index.Entry{Path: top}})
			return err
		}
	}
	var names int64
	c.walk(s, func(string, bool) bool { names++; return true })
	if names == expected || c.incomplete[s] {
		return nil
	}
	c.walk(s, func(path string, isDir bool) bool {
		entry, findErr := file.Find(path)
		if err = cmp.Or(err, findErr); err == nil && entry == nil {
			c.note(&fault{kind: Added, in: s, want: index.Entry{Path: path}})
		}
		return entry != nil
	})
	return err
}

func (c *check) walk(s Snapshot, visit func(path string, isDir bool) bool) {
	if failure, failed := errors.AsType[*fs.PathError](eachBelow(c.ctx, c.store.dir, s, c.scope.top, visit)); failed {
		c.fail(s, failure.Op, failure.Path, failure.Err)
	}
}
