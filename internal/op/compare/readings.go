package compare

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/manifest"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// Another system may have spelled a path otherwise than the tree does. A line whose path is not
// there waits until all lines are read, so that it cannot take a file which has a line of its own.

type waitingLine struct {
	manifest.Line
	number int
}

// mustWait reports a line that names nothing as it stands, and that can be read in another way.
func (c *manifestCheck) mustWait(line manifest.Line) bool {
	if len(line.OtherPaths) == 0 && meta.OtherForms(line.Path) == nil {
		return false
	}
	path, err := c.relative(line.Path)
	return err == nil && !exists(&c.dirs, path)
}

// settle gives each waiting line the path that it is checked by.
func (c *manifestCheck) settle(ctx context.Context, waiting []waitingLine) {
	reformed, example := 0, ""
	for i := 0; i < len(waiting) && ctx.Err() == nil; i++ {
		line := &waiting[i]
		readings := append([]string{line.Path}, line.OtherPaths...)
		if slashed := strings.ReplaceAll(line.Path, `\`, "/"); !strings.Contains(line.Path, "/") && !c.isListed(filepath.Clean(slashed)) {
			line.Path = slashed // for the report, if none is there
		}
		for _, reading := range readings {
			path, err := c.relative(reading)
			if err != nil {
				continue
			}
			if found, ok := inAnyForm(&c.dirs, path); ok && !c.isListed(found) {
				if line.Path = found; found != path {
					reformed, example = reformed+1, found
				}
				break
			}
		}
	}
	if reformed > 0 {
		c.opts.warn(fmt.Sprintf("the manifest has %d of the paths in another Unicode form than the tree, such as %s; those files count as the same", reformed, text.Quote(example)))
	}
}

// exists is true in case of doubt, so that whoever opens the path reports the trouble.
func exists(dirs *fsx.Subdirs, path string) bool {
	dir, err := dirs.Open(filepath.Dir(path), unix.O_PATH)
	if err == nil {
		defer fsx.Close(dir)
		_, err = fsx.At(dir, filepath.Base(path)).Stat()
	}
	return err != unix.ENOENT && err != unix.ENOTDIR && err != unix.ELOOP && err != unix.ENAMETOOLONG
}

// inAnyForm finds a path of which each name may be in any Unicode form.
func inAnyForm(dirs *fsx.Subdirs, path string) (found string, ok bool) {
	if exists(dirs, path) {
		return path, true
	}
	if meta.OtherForms(path) == nil {
		return "", false
	}
	above, ok := inAnyForm(dirs, filepath.Dir(path))
	if !ok {
		return "", false
	}
	name := filepath.Base(path)
	for _, form := range append([]string{name}, meta.OtherForms(name)...) {
		if found = fsx.Join(above, form); exists(dirs, found) {
			return found, true
		}
	}
	return "", false
}

// missingFrom is the finding for a path that a tree lacks, though it may seem to be there.
func missingFrom(dirs *fsx.Subdirs, path string) Finding {
	finding := Finding{Kind: Missing, Path: path}
	if meta.OtherForms(path) != nil {
		if found, ok := inAnyForm(dirs, path); ok && found != path {
			finding.Detail = "the copy has this path in another Unicode form"
		}
	}
	return finding
}

// whyUnusable names what may be wrong with the spelling of a missing file's path, or nothing.
func whyUnusable(path string) string {
	switch {
	case len(path) > 2 && path[1] == ':' && path[2] == '/':
		return "its path starts with a Windows drive, and must be relative"
	case strings.Contains(path, `\`):
		return "if Windows wrote this path, change each backslash to a slash"
	case !utf8.ValidString(path):
		return "its path is not UTF-8; if the tree's names are, convert the manifest with iconv"
	}
	return ""
}
