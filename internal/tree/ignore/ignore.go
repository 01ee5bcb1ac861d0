// Package ignore leaves out what a tree's own files say to: .gitignore, CACHEDIR.TAG, and markers that the user names.
//
// The rules are the source's, at both ends of a sync. A copy of them may be stale or
// missing, so the destination's are read only in a directory that the source lacks.
package ignore

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
	"ringsync/walk"
)

const (
	gitDir     = ".git"
	ignoreFile = ".gitignore"
	cacheTag   = "CACHEDIR.TAG"
)

// Options say which files count.
type Options struct {
	Git, Caches bool
	// Markers are the names that, like a cache's tag, leave out all else in their directory.
	Markers []string
	// Within, if set, is the real path of a directory outside which nothing is read.
	Within string
}

// IsZero reports that no file counts.
func (o Options) IsZero() bool { return !o.Git && !o.Caches && len(o.Markers) == 0 }

// Validate refuses a marker that no directory could hold, or that would be looked for outside it.
func (o Options) Validate() error {
	for _, name := range o.Markers {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") || len(name) > unix.NAME_MAX {
			return fmt.Errorf("--exclude-if-present %s: expected a file's name without a slash, such as .nobackup", text.Quote(name))
		}
	}
	return nil
}

// IsRulesFile reports a name that judges the other entries of its directory.
func (o Options) IsRulesFile(name string) bool {
	return o.Git && name == ignoreFile || o.isMarker(name)
}

func (o Options) isMarker(name string) bool {
	return o.Caches && name == cacheTag || slices.Contains(o.Markers, name)
}

// Found is what one directory adds to the rules, as plain data.
type Found struct {
	// Repository says that it is the top of one, where the outer rules stop.
	Repository bool
	// Marked says that it holds a marker, or the tag of a cache.
	Marked bool
	Files  []File // the weakest first
	// Tracked is the entries that git tracks though they would be ignored, and the directories
	// that hold such entries. A slash follows each name.
	Tracked string
	// Ignored says that the directory is one of those, so that all else in it is ignored.
	Ignored bool

	index tracked // of its repository, if that is first met here; it stays on this machine
}

// File is a file of git's patterns.
type File struct {
	// Above is set if the patterns start higher up. It is the way from there, with a slash at its end.
	Above   string
	Content string
}

// IsEmpty reports a directory that adds nothing.
func (f *Found) IsEmpty() bool { return !f.Repository && len(f.Files) == 0 && !f.namesEntries() }

// namesEntries reports rules that hold for this directory alone.
func (f *Found) namesEntries() bool { return f.Marked || f.Ignored || f.Tracked != "" }

// Filter is a walk.Filter. It never changes, so goroutines may share it.
type Filter struct {
	opts     Options
	explicit *filter.Rules
	observer Observer // may be nil
	inCopy   bool
	hasTops  bool

	inGitDir  bool
	patterns  *layer
	found     Found
	foundIn   string
	index     tracked
	isTracked map[string]bool // found.Tracked
}

// layer is one file's patterns, over those that it overrides.
type layer struct {
	patterns     filter.GitPatterns
	below, above string // to cut from an entry's path, and to put before it
	outer        *layer
}

// Extend returns the filter for a tree. explicit is nil or the user's *filter.Rules,
// which decide where one matches. If no files count, that is all.
func (o Options) Extend(explicit walk.Filter) walk.Filter {
	if o.IsZero() {
		return explicit
	}
	rules, _ := explicit.(*filter.Rules)
	return &Filter{opts: o, explicit: cmp.Or(rules, &filter.Rules{})}
}

// Excludes judges one entry, not the directories above it.
func (f *Filter) Excludes(entry string, isDir bool) bool {
	if excluded, matched := f.explicit.Judge(entry, isDir); matched {
		return excluded
	}
	name := path.Base(entry)
	if f.found.Marked && (isDir || !f.opts.isMarker(name)) { // a marker such as .git may hold a great deal
		return true
	}
	return name != gitDir && !f.isTracked[name] && f.wouldIgnore(entry, isDir)
}

func (f *Filter) wouldIgnore(entry string, isDir bool) bool {
	return f.found.Ignored || f.patterns.ignores(entry, isDir)
}

func (l *layer) ignores(entry string, isDir bool) bool {
	for ; l != nil; l = l.outer {
		if ignored, matched := l.patterns.Judge(l.above+strings.TrimPrefix(entry, l.below), isDir); matched {
			return ignored
		}
	}
	return false
}

// In returns the filter for the entries of the open directory at dirPath.
func (f *Filter) In(dir int, dirPath string) (walk.Filter, error) {
	found, err := f.read(dir, dirPath)
	if err != nil {
		return nil, err
	}
	_, isChosen := f.explicit.Judge(dirPath, true)
	found.Ignored = !found.Repository && !isChosen && f.isTracked[path.Base(dirPath)]
	inner := f.With(dirPath, found).withTracked(dirPath, found)
	if f.observer != nil {
		f.observer.Entered(dirPath, inner)
	}
	return inner, nil
}

// AboveTops gives each of several sources the rules that it would have alone. No file beside one can leave it out.
func (f *Filter) AboveTops() walk.Filter {
	above := *f
	above.hasTops = true
	if f.observer != nil {
		f.observer.Entered(".", &above)
	}
	return &above
}

// isSource reports a directory that the user has named.
func (f *Filter) isSource(dirPath string) bool {
	return dirPath == "." || f.hasTops && !f.inCopy && path.Dir(dirPath) == "."
}

// withTracked adds what the index says of the directory whose rules these are. found is what it has added so far.
func (f *Filter) withTracked(dirPath string, found Found) *Filter {
	if f.inCopy || f.inGitDir || f.patterns == nil && !found.Ignored {
		return f
	}
	var names strings.Builder
	f.index.in(dirPath, func(name string, isDir bool) {
		if f.wouldIgnore(path.Join(dirPath, name), isDir) {
			names.WriteString(name + "/")
		}
	})
	if found.Tracked = names.String(); found.Tracked == "" {
		return f
	}
	inner := *f
	inner.take(dirPath, found)
	return &inner
}

func (f *Filter) take(dirPath string, found Found) {
	f.found, f.foundIn, f.isTracked = found, dirPath, nil
	if found.Tracked != "" {
		f.isTracked = map[string]bool{}
		for name := range strings.SplitSeq(found.Tracked, "/") {
			f.isTracked[name] = true
		}
	}
}

// With is In for a directory that has been read already, as on another machine.
func (f *Filter) With(dirPath string, found Found) *Filter {
	entersGitDir := path.Base(dirPath) == gitDir
	if found.IsEmpty() && found.index.paths == nil && !f.found.namesEntries() && !entersGitDir {
		return f
	}
	inner := *f
	inner.take(dirPath, found)
	inner.inGitDir = f.inGitDir || entersGitDir
	if found.Repository || found.index.paths != nil {
		inner.index = found.index
		inner.index.below = strings.TrimPrefix(dirPath+"/", "./")
	}
	if found.Repository || entersGitDir {
		inner.patterns = nil
	}
	for _, file := range found.Files {
		inner.patterns = &layer{filter.ParseGit(file.Content), strings.TrimPrefix(dirPath+"/", "./"), file.Above, inner.patterns}
	}
	return &inner
}

// FoundIn returns what In read for rules, which are those of the directory at dirPath. Any other filter has read nothing.
func FoundIn(rules walk.Filter, dirPath string) Found {
	if f, ok := rules.(*Filter); ok && f.foundIn == dirPath {
		return f.found
	}
	return Found{}
}

// ForCopy returns the same rules for the directory's copy. Their In is for
// directories that only the copy has, and heeds no repository: that is about to go.
func (f *Filter) ForCopy() walk.Filter {
	copied := *f
	copied.inCopy, copied.observer = true, nil
	return &copied
}

// IsRulesFile reports a name that judges the other entries of its directory.
func (f *Filter) IsRulesFile(name string) bool { return f.opts.IsRulesFile(name) }

// An Observer learns what the rules depend on. Any goroutine may call it.
type Observer interface {
	// Entered is given the rules of each directory.
	Entered(dirPath string, rules *Filter)
	// Consults comes before a name is looked for that the walk itself may not come to.
	Consults(dir int, name string)
}

// Observed returns the same filter, which reports to the observer.
func (f *Filter) Observed(observer Observer) *Filter {
	observed := *f
	observed.observer = observer
	return &observed
}

// DependsOn reports a name whose coming, going or change may change the rules of its directory.
func (f *Filter) DependsOn(name string) bool {
	return f.IsRulesFile(name) || f.opts.Git && name == gitDir
}
