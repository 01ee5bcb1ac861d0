// Package job runs one sync on this machine. It
// checks the paths, opens the source and the destination, applies the guards, and
// hands over to mirror.
package job

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"ringsync/engine"
	"ringsync/internal/core/dest"
	"ringsync/internal/core/mirror"
	"ringsync/internal/core/preflight"
	"ringsync/internal/core/prune"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
)

// Result is the outcome of a run.
type Result struct {
	// Began is false for a refusal.
	Began   bool
	Summary event.Summary
	// Engine names what moved the bytes, or else what would have.
	Engine string
	// LinkedInto is for the next run's Env, if that covers only part of the tree.
	LinkedInto []source.Link `cbor:"-"`
	// AbsentDisks is the paths of the mount points that were left alone.
	AbsentDisks []string `cbor:"-"`
}

// job is one run, with all that it has open.
type job struct {
	req    request.Request
	env    Env
	site   *preflight.Site
	source source.Source
	local  *source.Local // the same tree; nil if this machine cannot open it
	budget budget
	log    *event.Log
	roots  []*root
	rootAt map[string]*root

	record     *record.Run    // set once the destination is locked
	memory     *record.Memory // likewise
	lastChange time.Time
	pointers   dest.Pointers

	// What the guards go by.
	standing Standing
	found    tally
	absent   map[string]bool // the paths of the mount points that are left alone
	// ownCopy is a file that is a hard link to its source.
	ownCopy string
}

// Run syncs once. Entries that fail are reported and counted, and the rest go
// on. The error is either the context's, after cleaning up, or a refusal made
// before anything was changed.
func Run(ctx context.Context, req request.Request, env Env) (Result, error) {
	complete(&req)
	req.Policy.NeedSums = req.Policy.NeedSums || env.Indexer != nil && !req.Write.DryRun
	if err := CheckDescriptors(); err != nil {
		return Result{}, err
	}
	req.Copy.Tuning.Trace = env.Trace
	j := &job{req: req, env: env, budget: divide(&req.Copy, !req.Write.NoFlush, 1+env.OtherRuns)}
	if err := j.checkEngine(); err != nil {
		return Result{}, err
	}
	var err error
	if j.site, err = Check(&req, &env); err != nil {
		return Result{}, err
	}
	defer j.site.Close()

	log := event.NewLog(ctx, j.listen(env.Sink))
	j.log = log
	if env.Far == nil || env.Far.Marks == nil {
		if j.local, err = source.Open(j.sourceOptions(log)); err != nil {
			return Result{}, err
		}
		defer j.local.Close()
	}
	j.source = j.local
	if env.Far != nil {
		j.source = source.FetchOnce(env.Far.Source, j.sourceOptions(log))
	}
	linked, err := j.keepOutOfLinks(ctx)
	if err == nil {
		err = j.sync(ctx, log)
	}
	summary := log.Close()
	if err != nil {
		return Result{}, err
	}
	j.remember(ctx, &summary)
	j.endRecords(ctx, &summary)
	for _, path := range j.pointers.Paths() {
		linked = append(linked, source.Link{Spelled: path, Reaches: path})
	}
	return Result{Began: true, Summary: summary, Engine: j.engineName(summary.Engines), LinkedInto: linked, AbsentDisks: slices.Sorted(maps.Keys(j.absent))}, ctx.Err()
}

// listen adds to the user's sink what the guards need.
func (j *job) listen(sink event.Sink) event.Sink {
	if deletion := &j.req.Policy.Delete; deletion.When != plan.NotAtAll && j.req.Write.Guards != request.NoGuards {
		sink.AlsoFound(j.found.add)
	}
	if j.req.Write.MustProve {
		sink.Warning = func(p *problem.Problem) {
			if p.Code == problem.SameInode {
				j.ownCopy = p.Path
			} else {
				j.env.Sink.Warn(p)
			}
		}
	}
	return sink
}

func (j *job) sourceOptions(log *event.Log) source.Options {
	opts := source.Options{
		Root: j.env.Pair.SrcDir, Select: j.env.Select, Top: string(j.req.Write.Root.From),
		Xattrs: j.req.Policy.Keep.NeedsXattrs(), Transfer: j.transfer(log), Hash: j.req.Hash, ReadOnce: j.env.ReadOnce,
	}
	// Symlinks are followed in the tree if the user says so, and in operands that are spelled through them.
	if opts.Select.FollowLinks || opts.Select.List != nil && opts.Select.List.Operands {
		opts.Written = j.site.IsWritten
	}
	return opts
}

// keepOutOfLinks protects what the source's symlinks lead to, if they are followed.
func (j *job) keepOutOfLinks(ctx context.Context) ([]source.Link, error) {
	if j.local == nil {
		return nil, nil
	}
	if j.env.Far != nil {
		j.env.Far.KeepOut(j.site.Written())
	}
	places := &j.site.Places
	nothingToHarm := !places.Root.Place.Exists() && places.Backups.Place == nil && places.ManifestDir.Place == nil && len(places.References) == 0
	if !j.env.Select.FollowLinks || nothingToHarm {
		return nil, nil
	}
	linked, err := j.local.LinkedInto(ctx, j.site.IsWrittenOrLinked)
	if err != nil {
		return nil, err
	}
	linked = append(linked, j.env.LinkedInto...)
	slices.SortFunc(linked, func(a, b source.Link) int { return strings.Compare(a.Reaches, b.Reaches) })
	linked = slices.CompactFunc(linked, func(a, b source.Link) bool { return a.Reaches == b.Reaches })
	for _, link := range linked {
		if err := j.site.KeepOutOf(link.Spelled, link.Reaches); err != nil {
			return nil, err
		}
	}
	return linked, nil
}

func (j *job) sync(ctx context.Context, log *event.Log) error {
	for _, path := range j.req.Write.Keep {
		j.site.Reserved.Add(string(path))
	}
	leftOut, err := j.keepOffAbsentDisks()
	if err != nil {
		return err
	}
	if err := j.guardManifest(); err != nil {
		return err
	}
	j.findRoots()
	j.settleAccess()
	cfg, err := j.destConfig()
	if err != nil {
		return err
	}
	tree, err := dest.Open(j.site.Places, cfg, &j.req.Policy, log)
	if err != nil {
		return err
	}
	defer tree.Close()
	judge, err := j.guard(ctx)
	if err != nil {
		return err
	}
	if err := j.checkPolling(ctx, tree); err != nil {
		return err
	}

	if err := ctx.Err(); err != nil {
		return err
	}
	for _, warning := range j.site.Warnings {
		log.Warn(warning)
	}
	if err := tree.Begin(); err != nil {
		return err
	}
	j.beginRecords()
	j.memory = j.openMemory(j.req.Write.DryRun)
	defer func() { j.lastChange = tree.LastChange() }()
	if j.env.KeepRoot != nil && !j.req.Write.DryRun {
		var root *os.File
		if root, err = tree.DuplicateRoot(); err != nil {
			return err
		}
		j.env.KeepRoot(root)
	}
	for _, failure := range leftOut {
		log.Fail(failure)
	}
	err = j.mirror(tree, &j.req, log, j.env.MayDelete, judge)
	if point := j.lostSource(); point != "" {
		log.Fail(problem.Entry("read", point, problem.Unmounted))
	}
	if j.ownCopy != "" {
		log.Fail(problem.At(problem.NotACopy, j.ownCopy))
	}
	return err
}

// lostSource returns the mount point of one of several sources, if that has gone during the run.
func (j *job) lostSource() string {
	switch {
	case j.env.Select.Tops == nil || j.log.Stopped():
		return ""
	case j.env.Far != nil:
		return j.env.Far.LostMount()
	}
	return j.local.LostMount()
}

func (j *job) destConfig() (dest.Config, error) {
	req := &j.req
	top, err := j.source.Look(".")
	if err != nil {
		return dest.Config{}, problem.Entry("open source", j.source.Spell(0, "."), err)
	}
	cfg := dest.Config{
		Writing: req.Write, ReadBack: req.Policy.Compare.ReadBack, Hash: req.Hash, HashIsChosen: req.HashIsChosen, RootMode: req.Policy.MkdirMode(top.Mode),
		Lock: req.Write.Locking == request.Exclusive && !j.env.Pair.Renames, Concurrent: req.Write.Locking == request.NoLock,
		Resume: !req.Copy.NoResume, WholeFiles: req.Copy.WholeFiles, Clone: !req.Copy.NoClone && !req.Copy.Tuning.NoReflink, Lends: j.env.ReadOnce != nil,
		MostWaiting: j.budget.mostWaiting, Helpers: sync.OnceValue(j.helpers), Protected: []dest.PathSet{j.site.Sources, j.site.Reserved},
		FromFar: j.env.Far != nil && !req.Policy.IsRsync(),
		OnDisk:  func(ctime meta.Time) bool { return j.record.OnDisk(ctime) },
	}
	if req.Write.Root.IsForeign || req.Write.Root.CountsAsOld { // as by mkdir -p
		cfg.RootMode = 0o777
	} else if !req.Policy.IsRsync() {
		cfg.RootMode = meta.UnfinishedRoot
	}
	return cfg, nil
}

func (j *job) mirror(tree *dest.Tree, req *request.Request, log *event.Log, mayDelete func(source.Source) bool, judge prune.Judge) error {
	selection := &j.env.Select
	protection := prune.Protection{
		Rules: j.env.Spare, Reserved: j.site.Reserved, Sources: j.site.Sources, AboveOutputs: j.site.Places.AboveOutputs,
		OtherDevices: selection.OneFileSystem, OtherMounts: selection.OneFileSystem && !selection.ByDevice, Judge: judge,
	}
	parts := mirror.Parts{Source: j.source, Tree: tree, Policy: &req.Policy, Log: log, Skip: j.env.Skip}
	for _, r := range j.roots {
		r.listed.Store(0)
	}
	if len(j.absent) > 0 || judge.ByTop {
		parts.Skip = func(dir *source.Listing) bool {
			if r := j.rootOf(dir.Path); r != nil {
				r.listed.Add(int64(dir.Files))
			}
			return j.env.Skip != nil && j.env.Skip(dir) || j.absent[dir.Path]
		}
	}
	parts.Memory, parts.LeadsInto = j.memory, j.leadsInto
	if j.memory != nil && !req.Policy.Existing.Overwrite && !req.Policy.Delete.Force && !req.Policy.Existing.OnlyShowConflicts {
		protection.History = &j.memory.History
		if req.Policy.Delete.When != plan.NotAtAll && !req.Policy.IsRsync() && !selection.FollowLinks {
			for _, link := range j.env.LinkedInto {
				j.pointers.Add(link.Reaches)
			}
			protection.Pointers, parts.NoteLink = &j.pointers, j.noteLink
		}
	}
	if req == &j.req { // and not a forecast
		parts.Indexer = j.env.Indexer
	}
	parts.Tuning = j.tuningOfWorkers()
	if req.Write.BackupSuffix != "" && req.Write.BackupDir == "" {
		protection.BackupSuffix = req.Write.BackupSuffix
	}
	parts.Pruner = prune.New(tree, &req.Policy, protection, log)
	parts.MayDelete = func() bool {
		if j.lostSource() != "" { // which the run reports at its end
			return false
		}
		if mayDelete != nil {
			return mayDelete(j.source)
		}
		yes, point := true, j.site.LostMount()
		if j.env.Far != nil {
			yes, point = j.env.Far.MayDelete()
		}
		if point != "" { // its bare mount point would pass for an emptied directory
			log.Fail(problem.Entry("read", point, problem.Unmounted))
		}
		return yes && point == ""
	}
	return mirror.Run(parts, mirror.Config{
		Workers: j.budget.workers, Rename: j.env.Pair.DstName, FollowsLinks: selection.FollowLinks || j.hasSeveral() && selection.Tops.Repeats,
		IsRoot: func(path string) bool { return j.rootAt[path] != nil }, OwnsRoot: func(path string) (bool, uint32) { return j.rootAt[path].claim.claim() },
		InCamera:      !j.hasSeveral() && j.isInCamera(),
		RootIsForeign: req.Write.Root.IsForeign, Concurrent: req.Write.Locking == request.NoLock, Since: req.Watch.Since, Postponed: req.Watch.Postponed,
	})
}

// checkEngine refuses an engine that was asked for by name and cannot run. The default always can.
func (j *job) checkEngine() error {
	copying := &j.req.Copy
	if copying.Engine == defaultEngine || j.env.OpenEngine != nil {
		return copying.Tuning.Validate()
	}
	_, err := engine.Check(copying.Engine, copying.Tuning)
	return err
}

func (j *job) engineName(used []string) string {
	if j.env.Far != nil {
		return "" // the bytes came over a connection
	}
	if len(used) > 0 {
		slices.Sort(used)
		slices.Reverse(used) // the documented order: uring, rw, kernel
		return strings.Join(used, "+")
	}
	if j.req.Copy.Engine != defaultEngine || j.env.OpenEngine != nil {
		return j.req.Copy.Engine
	}
	name, _ := engine.Check(defaultEngine, j.req.Copy.Tuning) // the options have been validated
	return name
}
