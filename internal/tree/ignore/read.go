package ignore

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

const (
	cacheSignature = "Signature: 8a477f597d28d172789f06886806bc55"
	// maxFileSize keeps a directory's rules well within one message to another machine.
	maxFileSize = 1 << 20
)

var errNoDirectory = errors.New("no directory is open")

func (f *Filter) read(dir int, dirPath string) (found Found, err error) {
	if dir < 0 {
		return found, errNoDirectory
	}
	if f.opts.Git && !f.inGitDir && path.Base(dirPath) != gitDir {
		if found, err = f.readGit(dir, dirPath); err != nil {
			return found, err
		}
	}
	found.Marked, err = f.isMarked(dir)
	return found, err
}

func (f *Filter) isMarked(dir int) (bool, error) {
	for _, name := range f.opts.Markers {
		if _, err := fsx.At(dir, name).Stat(); err == nil {
			return true, nil
		} else if !isMissing(err) {
			return false, unreadable(name, err)
		}
	}
	if !f.opts.Caches {
		return false, nil
	}
	head, err := readStart(dir, cacheTag, false, len(cacheSignature))
	return head == cacheSignature, err
}

func (f *Filter) readGit(dir int, dirPath string) (found Found, err error) {
	if !f.inCopy {
		found, err = f.readRepository(dir)
	}
	if err == nil && f.isSource(dirPath) && !found.Repository {
		found, err = f.readAbove(dir)
	}
	if err != nil {
		return found, err
	}
	own, err := readPatterns(dir, ignoreFile, false) // git follows no symlink here either
	found.Files = append(found.Files, own...)
	return found, err
}

// readPatterns returns one file, or none if it is missing or empty.
func readPatterns(dir int, name string, follow bool) ([]File, error) {
	content, err := readStart(dir, name, follow, maxFileSize+1)
	switch {
	case err != nil || content == "":
		return nil, err
	case len(content) > maxFileSize:
		return nil, unreadable(name, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20))
	}
	return []File{{Content: content}}, nil
}

// readStart returns the first bytes of a file. What is missing or is no regular file has none.
func readStart(dir int, name string, follow bool, most int) (string, error) {
	st, err := fsx.Ref{FD: dir, Name: name, Follow: follow}.Stat() // first, since opening a device can act on it
	if err == nil && !fsx.IsRegular(&st) {
		return "", nil
	}
	fd := -1
	if err == nil {
		fd, _, err = fsx.OpenContent(dir, name, follow)
	}
	if isMissing(err) {
		return "", nil
	} else if err != nil {
		return "", unreadable(name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(most)))
	if err != nil {
		return "", unreadable(name, errors.Unwrap(err))
	}
	return string(content), nil
}

func isMissing(err error) bool { return err == unix.ENOENT || err == unix.ENOTDIR }

// unreadable does not wrap its cause, which a walk could take for a directory that has vanished.
func unreadable(name string, cause error) error {
	return fmt.Errorf("cannot read %s: %v", text.Quote(name), cause)
}

func (f *Filter) consult(dir int, name string) {
	if f.observer != nil {
		f.observer.Consults(dir, name)
	}
}
