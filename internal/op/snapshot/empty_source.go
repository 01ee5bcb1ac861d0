package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// refuseEmpty refuses a source of which only directories are selected. Those may be
// bare mount points, and snapshots of nothing would push the real ones out.
func refuseEmpty(ctx context.Context, req *request.Request, env *job.Env) error {
	s := search{ctx: ctx, selection: env.Select, skip: &req.Policy.Skip, seen: map[meta.ID]bool{}}
	if env.Far != nil {
		s.source = env.Far.Source
	} else {
		local, err := source.Open(source.Options{Root: env.Pair.SrcDir, Select: env.Select})
		if err != nil {
			return err
		}
		defer local.Close()
		s.source = local
	}
	spelled := s.source.Spell(0, ".")
	root, err := s.source.Look(".")
	if err != nil {
		return problem.Entry("open source", spelled, err)
	}
	if s.findsFile(".", &root) {
		s.warnOfEmptied(env)
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("source %s has no files, or all are excluded, so no snapshot is made; is a disk not mounted?", text.Quote(spelled)))
}

// warnOfEmptied names each of several sources that has lost all its files since the latest snapshot.
// It is no refusal, since the others would then go unsaved for as long as that one is empty.
func (s *search) warnOfEmptied(env *job.Env) {
	for _, top := range s.selection.Tops.All() {
		if !top.IsDir || !s.selection.Selects(top.Name, true) {
			continue
		}
		clear(s.seen)
		st, err := s.source.Look(top.Name)
		if err == nil && !s.findsFile(top.Name, &st) && holdsFile(fsx.Under(env.Pair.DstDir, latestName+"/"+top.Name)) {
			env.Sink.Warn(problem.At(problem.SourceEmpty, s.source.Spell(0, top.Name)))
		}
	}
}

func holdsFile(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if found = err == nil && entry.Type().IsRegular(); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

type search struct {
	ctx       context.Context
	source    source.Source
	selection walk.Options
	skip      *plan.Skipping
	seen      map[meta.ID]bool
}

// findsFile takes what cannot be read for a file. The run reports it, and so makes no clean snapshot.
func (s *search) findsFile(dir string, dirStat *meta.Stat) bool {
	subdirs := map[string]*meta.Stat{}
	for name, err := range s.source.Names(dir) {
		if err != nil || s.ctx.Err() != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
		path := fsx.Join(dir, name)
		if !s.selection.Selects(path, true) && !s.selection.Selects(path, false) { // which saves a round trip
			continue
		}
		switch st, err := s.source.Look(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return true
		case !s.selection.Selects(path, st.IsDir()):
		case st.IsFile() && s.skip.Selects(&st):
			return true
		case st.IsDir() && (!s.selection.OneFileSystem || st.ID.Dev == dirStat.ID.Dev || s.selection.Tops.Has(path)):
			if s.seen[st.ID] { // a followed symlink may make a loop
				continue
			}
			subdirs[path], s.seen[st.ID] = &st, s.selection.FollowLinks
		}
	}
	for path, st := range subdirs {
		if s.findsFile(path, st) {
			return true
		}
	}
	return false
}
