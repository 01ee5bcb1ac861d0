package manifest

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/lines"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// Earlier is the manifest that a new one is about to replace. The zero value stands for none.
type Earlier struct {
	Stat meta.Stat

	hasOtherLines bool // which are not a manifest's
	file          io.ReaderAt
	root          string
	// byPath is keyed by a hash of the path, which keeps it small. It does not change once it is read.
	byPath map[xxh3.Uint128]*Record
	count  int
}

// Record is what an earlier manifest says of one file.
type Record struct {
	Sum    digest.Sum
	Hashes digest.Set
	// Outdated says that this run has listed the file, or removed it.
	Outdated atomic.Bool
}

// CheckReplaceable refuses to replace the file at a path unless nothing is lost by that: it must
// be empty, or be a whole manifest. Its kind of hash changes only if the user has chosen one.
func CheckReplaceable(at fsx.Ref, path string, hash digest.Algorithm, isChosen bool) error {
	fd, st, err := fsx.OpenContent(at.FD, at.Name, false)
	if err != nil {
		return problem.Entry("read manifest", path, err)
	}
	e := Earlier{file: os.NewFile(uintptr(fd), path)}
	defer e.Close()
	var hashes digest.Set
	switch err := e.each(func(line Line) { hashes |= line.Hashes }); {
	case err != nil:
		return problem.Entry("read manifest", path, err)
	case e.hasOtherLines || hashes == 0 && st.Size > 0:
		return problem.At(problem.OutputNotAManifest, path)
	case hashes != 0 && !hashes.Has(hash) && !isChosen:
		return &problem.Problem{Code: problem.HashNotChosen, Path: path, Other: hashes.String()}
	}
	return nil
}

// ListsNone reports a manifest that has lines, and no path in them that is wanted. root is as for Read.
func ListsNone(file io.ReaderAt, root string, isWanted func(path string) bool) bool {
	e, hasLines, found := Earlier{file: file, root: root}, false, false
	err := e.each(func(line Line) {
		hasLines = true
		found = found || slices.ContainsFunc(append(line.OtherPaths, line.Path), func(path string) bool {
			path = e.relative(path)
			return filepath.IsLocal(path) && isWanted(path)
		})
	})
	return err == nil && hasLines && !found
}

// Read takes over an open manifest. root is the real path of the tree that it describes.
func (e *Earlier) Read(file io.ReaderAt, st meta.Stat, root string) error {
	*e = Earlier{Stat: st, file: file, root: root, byPath: map[xxh3.Uint128]*Record{}}
	others := map[xxh3.Uint128]*Record{}
	err := e.each(func(line Line) {
		record := &Record{Sum: line.Sum, Hashes: line.Hashes}
		e.byPath[xxh3.HashString128(line.Path)] = record
		for _, path := range line.OtherPaths {
			others[xxh3.HashString128(e.relative(path))] = record
		}
	})
	e.count = len(e.byPath)
	for key, record := range others {
		e.byPath[key] = cmp.Or(e.byPath[key], record)
	}
	return err
}

func (e *Earlier) each(use func(Line)) error {
	var parser Parser
	return lines.ReadDamaged(io.NewSectionReader(e.file, 0, 1<<62), false, func(text string, _ int, damage error) error {
		if damage == nil && IsComment(text) {
			return nil
		}
		line, err := parser.Parse(text)
		if damage != nil || err != nil {
			e.hasOtherLines = true
			return nil
		}
		line.Path = e.relative(line.Path)
		use(line)
		return nil
	})
}

func (e *Earlier) relative(path string) string {
	path = filepath.Clean(path)
	if inside, ok := fsx.Within(e.root, path); ok && filepath.IsAbs(path) {
		return inside
	}
	return path
}

// Exists reports whether there was a file to read.
func (e *Earlier) Exists() bool { return e.Stat.IsFile() }

// Len returns how many files it names.
func (e *Earlier) Len() int { return e.count }

// Find returns nil for a path that has no line.
func (e *Earlier) Find(path string) *Record { return e.byPath[xxh3.HashString128(path)] }

// IsNewerThan reports a file that, by its time, has not changed since the manifest was written.
func (e *Earlier) IsNewerThan(file *meta.Stat) bool { return file.Mtime.Compare(e.Stat.Mtime) < 0 }

// EachLeft passes on, once, each record that is not outdated.
func (e *Earlier) EachLeft(use func(path string, record *Record)) error {
	if !e.Exists() {
		return nil
	}
	return e.each(func(line Line) {
		record := e.Find(line.Path)
		if record != nil && !record.Outdated.Load() {
			record.Outdated.Store(true)
			use(line.Path, record)
		}
	})
}

// Close closes the file, if there is one.
func (e *Earlier) Close() {
	if file, isOpen := e.file.(io.Closer); isOpen {
		_ = file.Close()
	}
}
