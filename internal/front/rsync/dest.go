package rsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/source"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// resolveDest settles what is copied where. Empty directories count for that, even if they are then left out.
func (t *transfer) resolveDest(ctx context.Context, c *command) error {
	if err := t.readDest(ctx, c); err != nil || t.empty || !c.choosing.pruneEmptyDirs {
		return err
	}
	spared := t.rules.Receiving(c.deleteExcluded)
	keep := func(dir string) bool { return spared.Excludes(dir, true) }
	if t.empty = t.only == "" && t.renamed != "" && t.renamed != "." && !keep(t.renamed); t.empty {
		return nil
	}
	root, selection := t.selection(c)
	var err error
	t.emptyDirs, err = source.EmptyDirs(ctx, root, selection, keep)
	return err
}

// readDest works out what the destination means. It is a directory, unless the
// whole transfer is one item and nothing says so: then it is that item's new name.
func (t *transfer) readDest(ctx context.Context, c *command) error {
	info, err := os.Stat(t.dest)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(t.sources) == 0 && !exists && strings.HasSuffix(t.dest, "/") {
		t.take(c, "/") // with an empty list, so that the run only makes the directory
	}
	if t.empty = len(t.sources) == 0; t.empty || exists && info.IsDir() {
		return nil
	}

	items, err := t.firstItems(ctx, c)
	if err != nil {
		return err
	}
	missingCode := exitSelecting
	switch {
	case len(items) > 1 || len(items) == 1 && t.timesNamed[items[0].path] > 1 || strings.HasSuffix(t.dest, "/"):
		if exists {
			return refuse(exitSelecting, "the destination "+text.Quote(t.dest)+" must be a directory, since there is more than one entry to copy")
		}
		if _, err := os.Lstat(strings.TrimRight(t.dest, "/")); err == nil {
			return refuse(exitFileIO, "the destination "+text.Quote(t.dest)+" is a symlink to nothing; is a disk not mounted?")
		}
		missingCode = exitFileIO
	case len(items) == 0, items[0].isDir && (exists && c.choosing.pruneEmptyDirs && items[0].path != "." || !exists && c.existing):
		t.empty = true
		return nil
	case items[0].isDir && exists:
		return refuse(exitSelecting, "the destination "+text.Quote(t.dest)+" is not a directory, and the source is")
	case items[0].isDir:
		t.renameDirectory(items[0].path)
	default:
		t.renamed, t.only = items[0].path, items[0].path
		t.dest, t.onlyAs = operand.Split(t.dest)
	}

	for above := t.dest; !operand.IsDirectory(above) && above != "."; above, _ = operand.Split(above) {
		t.missing++
	}
	if !c.mkpath && (t.missing > 1 || t.missing > 0 && t.only != "") {
		return refusal{fmt.Errorf("the parent of %s does not exist; --mkpath creates it: %w", text.Quote(c.operands[len(c.operands)-1]), unix.ENOENT), missingCode}
	}
	return nil
}

type foundItem struct {
	path  string
	isDir bool
}

// firstItems walks only until it is plain that there is more than one.
func (t *transfer) firstItems(ctx context.Context, c *command) (items []foundItem, err error) {
	if t.top != "" || t.namesRoot {
		items = append(items, foundItem{".", true})
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	root, selection := t.selection(c)
	err = walk.Each(ctx, root, selection, 1, func(path string, st *unix.Stat_t, err error) {
		if items = append(items, foundItem{path, err == nil && fsx.IsDir(st)}); len(items) > 1 {
			enough()
		}
	})
	if len(items) > 1 {
		return items, nil
	}
	return items, err
}

// renameDirectory makes the destination stand for a directory that brings nothing with it.
func (t *transfer) renameDirectory(name string) {
	if t.renamed = name; name == "." {
		return
	}
	i := slices.IndexFunc(t.sources, func(s walk.Source) bool {
		return walk.Options{List: s.List}.Selects(name, true) && operand.IsDirectory(fsx.Under(s.Root, name))
	})
	t.top = fsx.Under(t.sources[max(i, 0)].Root, name)
	t.sources = []walk.Source{{Root: t.top, List: &walk.List{}}}
}
