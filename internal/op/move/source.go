package move

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Source is the half of a move that is on the source's machine. What it may
// do is settled by that machine's own request, whatever it is then ordered.
type Source struct {
	roots  []string
	rules  ruleFiles
	dryRun bool
	// isMove is false for rsync, which leaves directories, and lets attributes be lost.
	isMove, guardsXattrs bool
	// tops is set for several sources. dirs is those of them that are directories, and those that hold the others.
	tops  *walk.Tops
	dirs  []string
	locks []*os.File

	mu       sync.Mutex
	tree     int         // of the roots, the one that is open
	subdirs  fsx.Subdirs // below that
	dir      string      // the directory that is open
	fd       int
	kind     fsx.Filesystem
	hasher   *digest.Prover
	lostName map[meta.ID]bool
	aside    map[string]setAside // by the entry's path
	overdue  *time.Timer
}

// SourceOfTrees is for rsync's merged trees. Close must follow.
func SourceOfTrees(req *request.Request, roots []string) *Source {
	return &Source{
		roots: roots, dryRun: req.Write.DryRun, tree: -1, fd: -1, hasher: digest.NewProver(),
		lostName: map[meta.ID]bool{}, aside: map[string]setAside{},
	}
}

// OpenSource makes the refusals that concern the source of a pair. Close must follow.
func OpenSource(req *request.Request, pair operand.Pair) (*Source, error) {
	spelled := string(req.Source().Path)
	if req.Select.FollowLinks {
		return nil, errors.New("-L would take files out of places that the source only points to; move takes a symlink itself")
	}
	if st, err := os.Lstat(spelled); err == nil && st.Mode()&fs.ModeSymlink != 0 && !operand.IsDirectory(spelled) {
		return nil, errIsSymlink(spelled)
	}
	s := SourceOfTrees(req, walk.Options{Tops: pair.Tops}.Roots(pair.SrcDir))
	s.isMove, s.guardsXattrs, s.rules, s.dirs = true, !req.Move.DropXattrs, ruleFilesOf(req, pair.SrcName), s.roots
	if err := s.takeTops(pair.Tops); err != nil {
		return nil, err
	}
	if err := s.enterTree(0); err != nil {
		return nil, &fs.PathError{Op: "open source", Path: spelled, Err: err}
	}
	for _, dir := range s.dirs {
		if !s.takeLock(dir) {
			if s.Close(); s.tops != nil {
				spelled = dir
			}
			return nil, fmt.Errorf("another run is writing to the source %s; wait for it", text.Quote(spelled))
		}
	}
	return s, nil
}

func errIsSymlink(spelled string) error {
	return fmt.Errorf("source %s is a symlink; name the file itself, or use mv for the link", text.Quote(spelled))
}

// takeTops refuses several sources that cannot each leave as a whole.
func (s *Source) takeTops(tops *walk.Tops) error {
	if s.tops = tops; tops == nil {
		return nil
	}
	s.dirs = nil
	for _, top := range tops.All() {
		switch {
		case top.IsLink:
			return errIsSymlink(tops.Spell(top.Name))
		case top.IsDir:
			s.dirs = append(s.dirs, tops.Path(top.Name))
		default:
			s.dirs = append(s.dirs, tops.Dirs[top.Tree])
		}
	}
	slices.Sort(s.dirs)
	s.dirs = slices.Compact(s.dirs)
	if inner, outer, found := operand.FindNested(tops); found {
		return fmt.Errorf("source %s is inside source %s, and can be moved to only one place", text.Quote(inner), text.Quote(outer))
	}
	return nil
}

// takeLock keeps out a run that would take the source's files for its own copies. Moves may share a source.
// It only tries the locks past the first few, which would use up the descriptors.
func (s *Source) takeLock(dir string) bool {
	const mostHeld = 16
	lock, err := os.Open(dir)
	if err != nil { // nor could it be locked as a destination
		return true
	}
	if len(s.locks) < mostHeld {
		s.locks = append(s.locks, lock)
	} else {
		defer lock.Close()
	}
	return unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB) != unix.EWOULDBLOCK
}

// Close puts back whatever is still set aside.
func (s *Source) Close() {
	s.putAllBack()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lock := range s.locks {
		_ = lock.Close()
	}
	s.leaveTree()
	s.hasher.Close()
}

// Obey returns an outcome for each order. Once ctx has ended, all entries stay.
func (s *Source) Obey(ctx context.Context, orders []event.Order) []event.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.watchAside()
	outcomes, waits := make([]event.Outcome, len(orders)), false
	for i := 0; i < len(orders) && ctx.Err() == nil; i++ {
		o := &orders[i]
		if waits = waits || o.Step == event.Remove && s.waitsForAside(o); waits {
			outcomes[i].Fate = event.NotYet
		} else {
			outcomes[i] = s.obey(ctx, o)
		}
	}
	return outcomes
}

func (s *Source) obey(ctx context.Context, o *event.Order) (outcome event.Outcome) {
	aside, isAside := s.aside[o.Path]
	if outcome.Tree = aside.tree; !isAside {
		outcome.Tree = o.Tree
	}
	at, err := s.reach(outcome.Tree, o.Path)
	switch isDir := o.Type == meta.Directory; {
	case err != nil:
	case o.Step == event.Compare:
		err = s.compare(ctx, o, at)
	case s.dryRun, isDir && !s.isMove, o.Step == event.Remove && isAside:
		err = errNotAsked
	case o.Step == event.Remove && isDir:
		outcome.Fate, err = s.removeDirectory(o, at)
	case o.Step == event.Remove:
		outcome.Fate, err = s.remove(o, at)
	default:
		outcome.Fate, err = s.settle(o, at)
	}
	if err != nil {
		outcome.Fate = event.Stays
	}
	if !staysInSilence(o, err) && ctx.Err() == nil {
		outcome.Err = err
	}
	outcome.Aside = s.aside[o.Path].name
	return outcome
}

// reach opens an entry's directory, through no symlink. The result holds until the next call.
func (s *Source) reach(tree int, entry string) (fsx.Ref, error) {
	if err := s.enterTree(tree); err != nil {
		return fsx.Ref{}, err
	}
	if dir := path.Dir(entry); s.fd < 0 || s.dir != dir {
		s.leaveDir()
		fd, err := s.subdirs.Open(dir, unix.O_PATH)
		if err != nil {
			return fsx.Ref{}, err
		}
		s.dir, s.fd, s.kind = dir, fd, fsx.FilesystemOf(fd)
	}
	return fsx.At(s.fd, path.Base(entry)), nil
}

func (s *Source) enterTree(tree int) error {
	if s.tree == tree {
		return nil
	}
	s.leaveTree()
	fd, err := fsx.OpenRoot(s.roots[tree])
	if err == nil {
		s.tree, s.subdirs = tree, fsx.Subdirs{Root: fd}
	}
	return err
}

func (s *Source) leaveTree() {
	if s.leaveDir(); s.tree >= 0 {
		s.subdirs.Close()
		fsx.Close(s.subdirs.Root)
	}
	s.tree = -1
}

func (s *Source) leaveDir() {
	if s.fd >= 0 {
		fsx.Close(s.fd)
	}
	s.fd = -1
}

// ruleFiles is the names of the files that select entries. One stays while anything beside it does, for the next run.
type ruleFiles struct{ own ignore.Options }

func ruleFilesOf(req *request.Request, loneFile string) ruleFiles {
	if loneFile != "" {
		return ruleFiles{}
	}
	return ruleFiles{req.Select.OwnRules()}
}

func (r ruleFiles) has(entry string) bool { return r.own.IsRulesFile(path.Base(entry)) }
