// Package compare checks a copy on this machine against its source or a
// manifest. Package verify is its public front.
//
// The rules are in dir.go, entry.go and extras.go. They know the source only
// through seam.go, which local.go implements for a tree on this machine, and
// source.go for any source.Source.
package compare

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

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

var errMerged = errors.New("merged trees cannot be verified")

// comparison is what the goroutines that compare two trees share.
type comparison struct {
	findings
	opts        Options
	pair        operand.Pair // its SrcDir may be on another machine
	spellSource func(path string) string
	copies      fsx.Subdirs // the directories of the copy
	links       linkTable
	modeless    fsx.Modeless

	visited      atomic.Bool  // something other than a directory was selected
	visitedIn    sync.Map     // the names of those among several sources of which that is true
	sharedInodes atomic.Int64 // files whose copy is a hard link to them
}

// newComparison borrows root, the open pair.DstDir.
func newComparison(pair operand.Pair, spellSource func(path string) string, root int, opts Options, report func(Finding)) *comparison {
	return &comparison{findings: findings{report: report}, opts: opts, pair: pair, spellSource: spellSource, copies: fsx.Subdirs{Root: root}}
}

// run calls work once for each job, all at once. sides is how many of the two
// trees the comparers' hashers read.
func (c *comparison) run(ctx context.Context, sides int64, work func(*comparer) error) (Summary, error) {
	defer c.copies.Close()
	errs := make([]error, c.opts.jobs())
	var group sync.WaitGroup
	for job := range errs {
		group.Go(func() {
			hasher := newHasher(c.opts, sides)
			defer hasher.Close()
			errs[job] = work(&comparer{comparison: c, ctx: ctx, hasher: hasher})
		})
	}
	group.Wait()
	err := cmp.Or(ctx.Err(), cmp.Or(errs...))
	if err == nil && c.summary.OK() {
		c.failIfNothingIsProved()
	}
	return c.summary, err
}

func (c *comparison) failIfNothingIsProved() {
	switch shared := c.sharedInodes.Load(); {
	case shared > 0:
		c.add(Finding{Kind: Failed, Err: fmt.Errorf("%d of the files in %s are hard links to the source, not separate copies", shared, text.Quote(c.pair.DstDir))})
	case c.opts.resumed:
	case !c.visited.Load():
		c.failAsEmpty(cmp.Or(c.pair.SrcName, "."))
	default: // among several, one whose copy is empty too leaves nothing unchecked
		for _, top := range c.pair.Tops.All() {
			if _, isVisited := c.visitedIn.Load(top.Name); !isVisited && top.IsDir && c.copyHoldsFiles(top.Name) {
				c.failAsEmpty(top.Name)
			}
		}
	}
}

func (c *comparison) failAsEmpty(path string) {
	format := "source %s is empty of files, so none was checked; is a disk not mounted?"
	if c.opts.Select.Filter != nil || c.opts.Select.List != nil {
		format = "no file in source %s is selected, so none was checked"
	}
	c.add(Finding{Kind: Failed, Err: fmt.Errorf(format, text.Quote(c.spellSource(path)))})
}

// copyHoldsFiles reports something other than a directory below dir, which the rules would select in the source.
func (c *comparison) copyHoldsFiles(dir string) bool {
	fd, err := c.copies.Open(dir, unix.O_PATH)
	if err != nil {
		return false
	}
	var subdirs []string
	found := false
	for name, err := range fsx.Names(fd, ".", false) {
		if err != nil { // so it may hold some
			found = true
			break
		}
		path := fsx.Join(dir, name)
		switch st, err := fsx.At(fd, name).Describe(); {
		case err != nil || !c.opts.Select.Selects(path, st.IsDir()):
		case st.IsDir():
			subdirs = append(subdirs, path)
		default:
			found = true
		}
	}
	fsx.Close(fd)
	return found || slices.ContainsFunc(subdirs, c.copyHoldsFiles)
}

// warnInTurn is for warnings during the walk, so that the caller needs no lock.
func (c *comparison) warnInTurn(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opts.warn(message)
}

func (c *comparison) warnOfMarkedRoot() {
	c.warnInTurn("source " + text.Quote(c.spellSource(".")) + " itself holds a marker of --exclude-if-present or --exclude-caches, so nothing else in it is compared")
}

// failInWalk reports what the source's walk could not read.
func (c *comparison) failInWalk(err *fs.PathError) { c.fail(err.Op, c.spellSource(err.Path), err.Err) }

// comparer is one goroutine's part in a comparison.
type comparer struct {
	*comparison
	ctx     context.Context
	hasher  *hasher
	listBuf []byte
	isRight bool // the file at hand has matched, and all of it could be read
}
