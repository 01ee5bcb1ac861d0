package fsx

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// anchorLevels is the distance between the levels at which Subdirs keeps a directory open.
const anchorLevels = 64

// Subdirs opens directories by their path below one root, from any goroutine.
//
// Looking every path up from the root would take quadratic time in a deep
// tree. So it keeps a few deep directories open, as anchors, and starts from
// the nearest. A tree of ordinary depth needs none.
type Subdirs struct {
	// Root stays the caller's to close.
	Root int
	// Follow lets a path lead through symlinks.
	Follow bool

	mu      sync.Mutex // held while an anchor is in use
	anchors []anchor   // the most recently used comes last
}

type anchor struct {
	path string // ends in a slash
	fd   int
}

// Open opens the directory at a clean relative path of any length.
func (s *Subdirs) Open(path string, flags int) (int, error) {
	cut := anchorEnd(path)
	if cut == 0 {
		return OpenLong(s.Root, path, flags, s.Follow)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from, err := s.anchorAt(path[:cut])
	if err != nil {
		return -1, err
	}
	return OpenLong(from, path[cut:], flags, s.Follow)
}

// OpenListing opens a directory for reading, where the user has the right
// without changing its access time.
func (s *Subdirs) OpenListing(path string) (int, error) {
	fd, err := s.Open(path, unix.O_NOATIME)
	if err == unix.EPERM {
		return s.Open(path, unix.O_RDONLY)
	}
	return fd, err
}

// Close closes the anchors.
func (s *Subdirs) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.anchors {
		Close(a.fd)
	}
	s.anchors = nil
}

// anchorEnd returns the length of the path of the deepest anchor above path, or 0.
func anchorEnd(path string) int {
	above := strings.Count(path, "/")
	if above < anchorLevels {
		return 0
	}
	end := len(path)
	for range above%anchorLevels + 1 {
		end = strings.LastIndexByte(path[:end], '/')
	}
	return end + 1
}

func (s *Subdirs) anchorAt(path string) (int, error) {
	nearest := anchor{fd: s.Root}
	for i, a := range slices.Backward(s.anchors) {
		if a.path == path {
			s.anchors = append(slices.Delete(s.anchors, i, i+1), a)
			return a.fd, nil
		}
		if len(a.path) > len(nearest.path) && strings.HasPrefix(path, a.path) {
			nearest = a
		}
	}
	fd, err := OpenLong(nearest.fd, path[len(nearest.path):len(path)-1], unix.O_PATH, s.Follow)
	if err != nil {
		return -1, err
	}
	if len(s.anchors) >= anchorLimit() {
		Close(s.anchors[0].fd)
		s.anchors = slices.Delete(s.anchors, 0, 1)
	}
	s.anchors = append(s.anchors, anchor{path, fd})
	return fd, nil
}

// anchorLimit fits in what SpareDescriptors keeps back, unless descriptors are
// plentiful. More anchors serve goroutines that are in different deep branches.
func anchorLimit() int {
	const few, many, plentiful = 2, 32, 1 << 14
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur < plentiful {
		return few
	}
	return many
}

// OpenLong is OpenDir with one system call for each PATH_MAX bytes of the path.
func OpenLong(root int, path string, flags int, follow bool) (int, error) {
	for dir := root; ; {
		piece, rest, pieceFlags := path, "", flags
		if len(path) >= unix.PathMax {
			if cut := strings.LastIndexByte(path[:unix.PathMax], '/'); cut > 0 {
				piece, rest, pieceFlags = path[:cut], path[cut+1:], unix.O_PATH
			}
		}
		next, err := openPiece(dir, piece, pieceFlags, follow)
		if dir != root {
			Close(dir)
		}
		if err != nil || rest == "" {
			return next, err
		}
		dir, path = next, rest
	}
}

func openPiece(dir int, path string, flags int, follow bool) (int, error) {
	if follow {
		// One lookup passes through 40 symlinks at most. OpenDir has no such limit.
		if fd, err := Open(dir, path, flags|unix.O_DIRECTORY, 0, true); err != unix.ELOOP {
			return fd, err
		}
	}
	return OpenDir(dir, path, flags, follow)
}
