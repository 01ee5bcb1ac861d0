package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Found is all that the destination's machine is told of the sources before the walk.
type Found struct {
	// Trees are merged into one. Of two entries with one name, the earlier tree's is copied.
	Trees []Tree
	// Failed counts the operands that could not be taken. Unreachable says that one of them may still be there.
	Failed      int64
	Unreachable bool
	// HasTop says that the destination takes the metadata of a source's directory.
	HasTop      bool
	AllAbsolute bool
	// Many says that there is more than one entry to copy. Otherwise Lone is the one, if there is any.
	Many bool
	Lone Lone
}

// Tree is a directory in which sources begin.
type Tree struct {
	Root    string
	Operand int // the first that lies in it
}

// Lone is the only entry of a transfer.
type Lone struct {
	Name string
	Type meta.Type
	Tree int
}

// A Jail confines the sources to one directory.
type Jail interface {
	// Check refuses a path that leads outside.
	Check(path string) error
	// Pin returns a path to a directory inside, which no change of a symlink can send elsewhere.
	Pin(dir string) (string, error)
}

// Sources is the operands, resolved on their own machine.
type Sources struct {
	Found

	r     *request.Request
	rules *filter.Rules
	sink  event.Sink
	jail  Jail // nil if there is none

	trees          []walk.Source
	rootRulesApply []bool                // for each tree, whether its root's own files of rules count
	top            int                   // the tree whose metadata the destination takes, if HasTop
	timesNamed     map[string]int        // how many operands name each entry at the top
	lists          map[string]*walk.List // by root, that of its last tree
	namesRoot      bool                  // an operand starts with "./", which counts as an entry even if it is not copied
	emptyDirs      map[string]bool       // those that are left out
	opened         func(*walk.Dir)
}

// Gather reads the sources. One that is missing is reported, and the rest go on. jail may be nil.
func Gather(r *request.Request, sink event.Sink, jail Jail) (s *Sources, err error) {
	s = &Sources{r: r, sink: sink, jail: jail, timesNamed: map[string]int{}, lists: map[string]*walk.List{}}
	s.AllAbsolute = true
	if s.rules, err = compileRules(r, jail != nil); err != nil {
		return nil, err
	}
	if jail != nil && FollowsLinks(r) {
		return nil, problem.LinksNotFollowed
	}
	if base := cmp.Or(string(r.Source().Path), "."); r.Select.Rsync.Listed {
		if err := unix.Access(base+"/.", unix.F_OK); err != nil {
			return nil, problem.Entry("open source", base, err)
		}
	}
	number := 0
	for it, err := range items(r) {
		if err == nil {
			err = s.readOperand(it, number)
		}
		if err != nil {
			return nil, err
		}
		number++
	}
	for i := range s.trees {
		tree := &s.trees[i]
		if jail != nil {
			if tree.Root, err = jail.Pin(tree.Root); err != nil {
				return nil, err
			}
		}
		if tree.Filter, err = s.rules.ForSource(tree.Root, s.rootRulesApply[i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Sources) readOperand(it item, number int) error {
	if s.jail != nil {
		above, _ := operand.Split(fsx.Under(it.root, it.path))
		if it.contents || it.path == "." {
			above = fsx.Under(it.root, it.path)
		}
		if err := cmp.Or(s.jail.Check(it.root), s.jail.Check(above)); err != nil {
			return err
		}
	}
	it.contents = it.contents && (it.path == "." || operand.IsDirectory(fsx.Under(it.root, it.path)))
	wanted, dirs := s.isWanted(it), s.r.Select.Rsync.Dirs
	passesRoot := it.top && dirs && it.path != "." && operand.IsDirectory(it.root)
	s.namesRoot = s.namesRoot || passesRoot
	if it.top && dirs && it.path == "." && wanted || passesRoot && !s.r.Policy.OmitImpliedDirs {
		s.take(it.root, number)
		last := len(s.trees) - 1
		if s.rootRulesApply[last] = true; !s.HasTop {
			s.HasTop, s.top = true, last
		}
	}
	if !wanted {
		return nil
	}

	// A name that nothing earlier can have supplied may join any tree with its root.
	isNew := !s.r.Select.Rsync.Relative && !s.HasTop && s.timesNamed[it.path] == 0
	s.AllAbsolute = s.AllAbsolute && it.absolute
	if !strings.Contains(it.path, "/") {
		s.timesNamed[it.path]++
	}
	if !isNew || s.lists[it.root] == nil {
		s.take(it.root, number)
	}
	return badOperand(it.path, s.lists[it.root].Add(it.listed()))
}

func (s *Sources) isWanted(it item) bool {
	spelled := fsx.Under(it.root, it.path)
	if it.contents && !strings.HasSuffix(spelled, "/") {
		spelled += "/"
	}
	info, err := os.Lstat(spelled)
	if err != nil {
		// Only a name that is plainly absent from its directory says something about the source.
		s.Unreachable = s.Unreachable || !errors.Is(err, fs.ErrNotExist) || it.path == "." || !operand.IsDirectory(it.root)
		s.Failed++
		s.sink.Failure(err)
		return false
	}
	isDir := info.IsDir() || info.Mode()&fs.ModeSymlink != 0 && s.followsToDirectory(spelled, it.path)
	if strings.Contains(it.path, "/") && s.rules.Sending().Excludes(it.path, isDir) { // the walk would still copy the directories above it
		return false
	}
	if !s.r.Select.Rsync.Dirs && isDir {
		s.sink.Warn(problem.At(problem.DirectorySkipped, it.path))
		return false
	}
	return true
}

// followsToDirectory reports an operand that is a symlink, and counts as a directory. path is its name in the transfer.
func (s *Sources) followsToDirectory(spelled, path string) bool {
	target, err := os.Readlink(spelled)
	return err == nil && follows(s.r, path, target, true) && operand.IsDirectory(spelled)
}

// take makes the last tree one with this root. Neighbours with one root share a tree;
// others may not, since order decides which of two entries with one name is copied.
func (s *Sources) take(root string, number int) {
	if len(s.trees) > 0 && s.trees[len(s.trees)-1].Root == root {
		return
	}
	list := &walk.List{Recursive: s.r.Select.Rsync.Recursive, Operands: s.jail == nil} // which follows symlinks
	s.trees, s.Trees = append(s.trees, walk.Source{Root: root, List: list}), append(s.Trees, Tree{root, number})
	s.rootRulesApply, s.lists[root] = append(s.rootRulesApply, s.r.Select.Rsync.Relative), list
}

// FindLone fills in Many and Lone. It walks only until it is plain that there is more than one entry.
func (s *Sources) FindLone(ctx context.Context) error {
	if s.HasTop || s.namesRoot {
		s.Lone, s.Many = Lone{Name: ".", Type: meta.Directory}, s.timesNamed["."] > 1
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	opts := s.Options()
	err := walk.Each(ctx, opts.Root, opts.Select, 1, func(path string, st *unix.Stat_t, _ error) {
		if s.Many = s.Many || s.Lone.Name != "" || s.timesNamed[path] > 1; s.Many {
			enough()
		} else if s.Lone.Name, s.Lone.Type = path, meta.File; st != nil {
			s.Lone.Type = meta.TypeOf(st.Mode)
		}
	})
	if s.Many {
		s.Lone = Lone{}
		return nil
	}
	s.Lone.Tree = max(0, slices.IndexFunc(s.trees, func(tree walk.Source) bool {
		return walk.Options{List: tree.List}.Selects(s.Lone.Name, true) && operand.IsDirectory(fsx.Under(tree.Root, s.Lone.Name))
	}))
	return err
}

// FindEmptyDirs leaves them out, if that is asked for. They have counted for FindLone, as they do for rsync.
func (s *Sources) FindEmptyDirs(ctx context.Context) (err error) {
	if opts := s.Options(); s.r.Select.Rsync.PruneEmptyDirs && !s.r.Select.Rsync.ListOnly {
		spared := s.rules.Receiving(s.r.Select.DeleteExcluded)
		s.emptyDirs, err = source.EmptyDirs(ctx, opts.Root, opts.Select, func(dir string) bool { return spared.Excludes(dir, true) })
	}
	return err
}

// EnterLone makes the lone directory the root, so that the destination stands for it. It brings nothing with it.
func (s *Sources) EnterLone() (err error) {
	root := fsx.Under(s.trees[s.Lone.Tree].Root, s.Lone.Name)
	if s.jail != nil {
		root, err = s.jail.Pin(fsx.Under(s.Trees[s.Lone.Tree].Root, s.Lone.Name))
	}
	s.trees, s.top, s.HasTop = []walk.Source{{Root: root, List: &walk.List{}}}, 0, true
	return err
}

// Options says what is read: the first tree's root, and the walk of them all.
func (s *Sources) Options() source.Options {
	trees := s.trees
	if len(trees) == 0 { // so that a run can still make the destination
		trees = []walk.Source{{Root: "/", List: &walk.List{}}}
		if s.jail != nil {
			trees[0].Root = "."
		}
	}
	opts := source.Options{Root: trees[0].Root, Select: merged(s.r, trees)}
	opts.Select.OmitDirs, opts.Select.Opened = s.emptyDirs, s.opened
	if s.HasTop {
		opts.Top = trees[s.top].Root
	}
	return opts
}

func merged(r *request.Request, trees []walk.Source) walk.Options {
	opts := walk.Options{
		Filter: trees[0].Filter, List: trees[0].List, Merge: trees[1:],
		OneFileSystem: r.Select.OneFileSystem, ByDevice: true, FollowLinks: FollowsLinks(r),
	}
	if opts.FollowLinks && !r.Select.FollowLinks {
		opts.FollowOnly = func(path, target string, toDir bool) bool { return follows(r, path, target, toDir) }
	}
	return opts
}

// FollowsLinks reports whether any symlink in the trees may be followed.
func FollowsLinks(r *request.Request) bool {
	return r.Select.FollowLinks || r.Select.Rsync.FollowDirs || r.Select.Rsync.FollowUnsafe
}

func follows(r *request.Request, path, target string, toDir bool) bool {
	return r.Select.FollowLinks || r.Select.Rsync.FollowDirs && toDir || r.Select.Rsync.FollowUnsafe && plan.IsUnsafeLink(path, target)
}
