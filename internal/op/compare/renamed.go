package compare

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// A file that a manifest names and the tree lacks may only have been renamed. So it is
// reported last, after a search among the files that the manifest does not name.

type missingFiles struct {
	mu    sync.Mutex
	files []manifest.Entry
}

func (m *missingFiles) add(file manifest.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files = append(m.files, file)
}

func (c *manifestCheck) reportMissing(ctx context.Context, list io.Reader) {
	missing := c.missing.files
	if len(missing) == 0 {
		return
	}
	slices.SortFunc(missing, func(a, b manifest.Entry) int { return strings.Compare(a.Path, b.Path) })
	found := c.search(ctx, list, missing)
	for _, file := range missing {
		finding := Finding{Kind: Missing, Path: file.Path, Detail: whyUnusable(file.Path)}
		if places := found[file.Sum]; len(places) > 0 {
			finding.Detail, found[file.Sum] = strings.TrimSuffix("found at "+text.Quote(places[0])+"; "+finding.Detail, "; "), places[1:]
		}
		c.add(finding)
	}
}

type unlistedFile struct {
	path string
	size int64
	// isRenamed says that no missing file has its name.
	isRenamed bool
}

// search hashes the files that have a missing one's name, and then others, the smallest first. A manifest
// has no sizes, and may cover a corner of a huge tree. So of those others it reads no more than it has checked, and 1 GiB.
func (c *manifestCheck) search(ctx context.Context, list io.Reader, missing []manifest.Entry) map[digest.Sum][]string {
	names, wanted := map[string]bool{}, map[digest.Sum]int{}
	var hashes digest.Set
	for _, file := range missing {
		hashes |= c.hashes.likely(file.Hashes)
		names[filepath.Base(file.Path)] = true
		wanted[file.Sum]++
	}
	var mu sync.Mutex
	var unlisted []unlistedFile
	_ = c.findUnlisted(ctx, list, func(path string, size int64) { // the search is only a courtesy
		mu.Lock()
		defer mu.Unlock()
		if size > 0 || names[filepath.Base(path)] { // any empty file would pass for any other
			unlisted = append(unlisted, unlistedFile{path, size, !names[filepath.Base(path)]})
		}
	}, func(_, _ string, _ error) {})
	slices.SortFunc(unlisted, func(a, b unlistedFile) int {
		switch {
		case a.isRenamed && b.isRenamed:
			return cmp.Or(cmp.Compare(a.size, b.size), strings.Compare(a.path, b.path))
		case a.isRenamed:
			return 1
		case b.isRenamed:
			return -1
		}
		return strings.Compare(a.path, b.path)
	})

	var reader digest.Reader
	defer reader.Close()
	found, left, budget := map[digest.Sum][]string{}, len(missing), c.summary.Bytes+1<<30
	for _, file := range unlisted {
		if file.isRenamed {
			budget -= file.size
		}
		if left == 0 || budget < 0 || ctx.Err() != nil {
			break
		}
		for reader.Hash = range hashes.All {
			if sum, err := c.hashAt(ctx, &reader, file.path); err == nil && len(found[sum]) < wanted[sum] {
				found[sum], left = append(found[sum], file.path), left-1
				c.hashes.noteMatch(reader.Hash.Only())
				break
			}
		}
	}
	return found
}

func (c *manifestCheck) hashAt(ctx context.Context, reader *digest.Reader, path string) (digest.Sum, error) {
	dir, err := c.dirs.Open(filepath.Dir(path), unix.O_PATH)
	if err != nil {
		return digest.Sum{}, err
	}
	defer fsx.Close(dir)
	sum, _, err := reader.Named(ctx, fsx.Ref{FD: dir, Name: filepath.Base(path), Follow: c.opts.Select.FollowLinks}, !c.opts.Cached)
	return sum, err
}
