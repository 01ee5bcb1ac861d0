package operand

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// Place is a directory that a run writes to or links from. Its path is resolved
// once, and held open: whatever happens to the path later, the run works on what
// was checked. It need not exist yet.
type Place struct {
	// Real is its absolute path, free of symlinks, for comparing it with others.
	Real string
	// Base is the place itself or, if Missing has names, its nearest ancestor
	// that exists. It serves for *at calls only.
	Base    int
	Missing []string
}

// Locate resolves a path. The caller closes the place.
func Locate(path string) (*Place, error) {
	p, err := descend(path)
	if err != nil {
		return nil, &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	if base, err := os.Readlink(fsx.ProcPath(p.Base)); err == nil {
		p.Real = filepath.Join(base, filepath.Join(p.Missing...))
		return p, nil
	}
	if p.Real, err = Real(path); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func descend(path string) (*Place, error) {
	fd, err := fsx.OpenRoot(path)
	if err == nil {
		return &Place{Base: fd}, nil
	}
	dir, name := Split(path)
	if err != unix.ENOENT || dir == path {
		return nil, err
	}
	p, err := descend(dir)
	if err != nil {
		return nil, err
	}
	if err := p.step(name); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// step adds one name. A ".." after a missing directory leads back among existing ones.
func (p *Place) step(name string) error {
	switch {
	case name == ".":
	case !p.Exists() && name == "..":
		p.Missing = p.Missing[:len(p.Missing)-1]
	case !p.Exists():
		p.Missing = append(p.Missing, name)
	default:
		next, err := fsx.Open(p.Base, name, unix.O_PATH|unix.O_DIRECTORY, 0, true)
		if err == unix.ENOENT {
			p.Missing = append(p.Missing, name)
			return nil
		}
		if err != nil {
			return err
		}
		fsx.Close(p.Base)
		p.Base = next
	}
	return nil
}

// Exists reports whether Base is the place itself.
func (p *Place) Exists() bool { return len(p.Missing) == 0 }

// Close frees the place, which may be nil.
func (p *Place) Close() {
	if p != nil {
		fsx.Close(p.Base)
	}
}
