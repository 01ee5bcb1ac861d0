// Package mirror makes one tree a copy of another.
//
// A file travels one way through it: the walker finds it (worker.go), it is
// compared with what the destination holds (decide.go), an engine copies it to
// a file without a name (copy.go), it gets its metadata (finish.go), is flushed
// and read back if that was asked for (durable.go), and only then takes its
// name (publish.go). Deletion comes after all publishing (delete.go), unless it
// is asked to make room first (sweep.go).
package mirror

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"ringsync/engine"
	"ringsync/internal/fsx"
	"ringsync/internal/meta"
	"ringsync/walk"
)

// Run syncs once. Entries that fail are reported and counted, and the rest go
// on. The error is either the context's, after cleaning up, or a refusal made
// before anything was changed.
func Run(ctx context.Context, opts Options, report Report) (Summary, error) {
	opts.Fsync = opts.Fsync || opts.Verify
	opts.Engine = cmp.Or(opts.Engine, "auto")
	firstChoice, err := engine.Check(opts.Engine, opts.Tuning)
	if err != nil {
		return Summary{}, err
	}
	site, err := survey(opts)
	if err != nil {
		return Summary{}, err
	}
	defer site.close()
	if err := site.guard(ctx, opts, report); err != nil {
		return Summary{}, err
	}
	if !opts.DryRun {
		if err := site.checkPolling(ctx, opts); err != nil {
			return Summary{}, err
		}
		if err := site.create(opts); err != nil {
			return Summary{}, err
		}
		if err := opts.Series.startRun(site); err != nil {
			return Summary{}, err
		}
	}
	summary, err := site.sync(ctx, opts, report)
	if err == nil || ctx.Err() != nil {
		summary.Engine = cmp.Or(summary.Engine, firstChoice)
	}
	return summary, err
}

// run is what the workers of one pass over the trees share.
type run struct {
	*site
	*tally
	opts  Options
	user  meta.User
	umask uint32 // read only where modes are not kept

	findsExtras  bool        // the walk under way does
	sourceUnread atomic.Bool // some of it could not be read

	walker      *walk.Walker[*directory]
	root        *directory
	temps       *temporaries
	filesystems filesystems
	groups      linkGroups
	claims      claims
	postponed   postponed
	uncopied    uncopied
	misfits     atomic.Int64 // ordinary files that found no room
	references  []reference
	backups     *backups        // nil without a backup directory
	manifest    *manifestWriter // nil without a manifest
}

func (s *site) sync(ctx context.Context, opts Options, report Report) (Summary, error) {
	r := &run{site: s, tally: newTally(ctx, report), opts: opts, user: meta.CurrentUser(), temps: newTemporaries()}
	defer r.close()
	if err := r.open(); err != nil {
		return Summary{}, err
	}

	budget := r.budget()
	w := r.newWorker(budget)
	defer w.close()
	if deletion := opts.Delete; deletion != nil {
		r.findsExtras = deletion.When == Delayed || deletion.When == After
		if (deletion.When == Before || deletion.When == During) && !r.root.fresh && !r.root.absent {
			if err := r.deleteFirst(budget); err != nil {
				return Summary{}, err
			}
		}
	}
	r.inParallel(budget, (*worker).copyTree)
	if r.findsExtras {
		// What replaces a deleted file must be safe before the file goes.
		w.flushFilesystems()
		r.deletePostponed(budget)
	}
	w.checkStillThere()
	w.commitManifest()
	w.releasePostponed()
	w.flushFilesystems()
	if r.lost != 0 && !opts.Series.isFirstTime("/"+r.lost.String()) {
		r.lost = 0
	}
	return r.conclude(), ctx.Err()
}

func (r *run) open() (err error) {
	r.root = &directory{name: ".", fd: r.destFD, users: 1, fresh: r.created, absent: r.destFD < 0, foreign: r.top == ""}
	if !r.opts.keeps(meta.Mode) {
		r.umask = fsx.Umask()
	}
	if r.walker, err = walk.New[*directory](r.pair.SrcDir, r.selection); err != nil {
		return err
	}
	r.openReferences()
	if r.opts.BackupDir+r.opts.BackupSuffix != "" {
		r.backups = &backups{path: r.backupPath, root: -1}
	}
	if r.opts.Manifest != "" && !r.opts.DryRun {
		r.manifest, err = newManifestWriter(r.opts.Manifest, r.temps)
	}
	return err
}

func (r *run) inParallel(b budget, work func(*worker)) {
	var group sync.WaitGroup
	for range b.workers {
		group.Go(func() {
			w := r.newWorker(b)
			defer w.close()
			work(w)
		})
	}
	group.Wait()
}

func (r *run) close() {
	r.cancel()
	if r.walker != nil {
		_ = r.walker.Close()
	}
	for _, ref := range r.references {
		fsx.Close(ref.root)
	}
	if r.backups != nil && r.backups.root >= 0 {
		fsx.Close(r.backups.root)
	}
	r.filesystems.close()
}
