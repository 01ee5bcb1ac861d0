package job

import (
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"ringsync/internal/core/record"
	"ringsync/internal/model/plan"
)

// root is a source directory and its copy. A run has one, which is ".", or one for each directory among several
// sources. Each has a record of its own, so it is guarded as a sync of that source alone would be.
type root struct {
	path     string // in both trees
	realCopy string
	standing Standing
	past     plan.Past
	claim    rootClaim
	record   *record.Run
	// listed counts the files that a walk has found below one of several.
	listed atomic.Int64
}

// findRoots comes once the source's standing is known.
func (j *job) findRoots() {
	realDest := j.site.Places.Root.Place.Real
	j.rootAt = map[string]*root{}
	add := func(path string, standing Standing) {
		r := &root{path: path, realCopy: filepath.Join(realDest, path), standing: standing}
		j.roots, j.rootAt[path] = append(j.roots, r), r
	}
	if !j.hasSeveral() {
		add(".", j.standing)
	}
	for _, top := range j.env.Select.Tops.All() {
		if top.IsDir {
			add(top.Name, Standing{})
		}
	}
	for _, top := range j.standing.Tops {
		if r := j.rootAt[top.Name]; r != nil {
			r.standing = Standing{Origin: top.Origin, FilledFrom: top.FilledFrom, FilledAt: top.FilledAt}
		}
	}
}

// hasSeveral reports sources that land under their own names, though there may be only one.
func (j *job) hasSeveral() bool { return j.env.Select.Tops != nil }

// rootOf returns nil for a path that is below none.
func (j *job) rootOf(path string) *root {
	if !j.hasSeveral() {
		return j.roots[0]
	}
	name, _, _ := strings.Cut(path, "/")
	return j.rootAt[name]
}

// forEachRoot lets the questions to a far source share their round trips.
func (j *job) forEachRoot(ask func(i int, r *root)) {
	const mostAtOnce = 64
	var asking sync.WaitGroup
	for i, r := range j.roots {
		if j.env.Far == nil {
			ask(i, r)
		} else if asking.Go(func() { ask(i, r) }); i%mostAtOnce == mostAtOnce-1 {
			asking.Wait()
		}
	}
	asking.Wait()
}

// belowRoot returns a path as it leads from its own source.
func (j *job) belowRoot(path string) string {
	if _, rest, isBelow := strings.Cut(path, "/"); isBelow && j.hasSeveral() {
		return rest
	}
	return path
}
