package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Some modes start from an older copy. It is made by copying the source and
// editing the copy, so the source is only read. The edits are the same each time.

const editedBlock = 4 << 10

// fileEdit turns the copy of a file into its older version, and reports whether it changed anything.
type fileEdit func(file *os.File, size int64, noise *rand.ChaCha8) (changed bool, err error)

func (m Mode) fileEdit() fileEdit {
	return map[Mode]fileEdit{
		Update: oneFileIn(10, rewriteAll), InPlace: rewriteThreeBlocks,
		RemoteBlocks: rewriteOneInHundred, RemoteInsert: cutNearStart, RemoteReplaced: rewriteAll,
		RemoteDense: cutAndEditDensely, RemoteShuffled: shuffleRecords,
	}[m]
}

func (m Mode) startsOlder() bool { return m == RemoteRenamed || m.fileEdit() != nil }

// makeOlder makes the older copy at a new path in the scratch directory.
func (s *session) makeOlder(t tree, mode Mode, dest string) error {
	if _, err := s.timeCommand([]string{s.Program, "sync", "--reflink=never", t.path, dest}, false); err != nil {
		return err
	}
	// By the record of that run, the edits would be somebody's work on the copy, and so conflicts.
	if err := os.RemoveAll(s.stateDir()); err != nil {
		return err
	}
	if mode == RemoteRenamed {
		return renameFirstDirectory(dest)
	}
	return s.editTree(dest, mode.fileEdit(), 0)
}

func (s *session) editTree(dest string, edit fileEdit, seed byte) error {
	noise, edited := rand.NewChaCha8([32]byte{1, seed}), map[uint64]bool{} // not the workloads' seed
	return filepath.WalkDir(dest, func(path string, entry fs.DirEntry, err error) error {
		if err := cmp.Or(err, s.ctx.Err()); err != nil || !entry.Type().IsRegular() {
			return err
		}
		var st unix.Stat_t
		if err := unix.Lstat(path, &st); err != nil || edited[st.Ino] {
			return os.NewSyscallError("lstat", err)
		}
		if st.Nlink > 1 {
			edited[st.Ino] = true
		}
		return whileWritable(path, func() error { return editFile(path, &st, edit, noise) })
	})
}

func editFile(path string, st *unix.Stat_t, edit fileEdit, noise *rand.ChaCha8) error {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	changed, err := edit(file, st.Size, noise)
	if err := cmp.Or(err, file.Close()); err != nil || !changed {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Unix(st.Mtim.Unix()).Add(-time.Hour))
}

func whileWritable(path string, do func() error) error {
	info, err := os.Lstat(path)
	if err == nil {
		err = os.Chmod(path, info.Mode()|0o600)
	}
	if err != nil {
		return err
	}
	return cmp.Or(do(), os.Chmod(path, info.Mode()))
}

func rewrite(file *os.File, offset, length int64, noise io.Reader) error {
	_, err := io.CopyN(io.NewOffsetWriter(file, offset), noise, length)
	return err
}

// oneFileIn edits the first file, and every nth after it.
func oneFileIn(n int, edit fileEdit) fileEdit {
	seen := -1
	return func(file *os.File, size int64, noise *rand.ChaCha8) (bool, error) {
		if seen++; seen%n != 0 {
			return false, nil
		}
		return edit(file, size, noise)
	}
}

func rewriteAll(file *os.File, size int64, noise *rand.ChaCha8) (bool, error) {
	return size > 0, rewrite(file, 0, size, noise)
}

func rewriteThreeBlocks(file *os.File, size int64, noise *rand.ChaCha8) (changed bool, err error) {
	blocks := size / editedBlock
	for quarter := int64(1); quarter <= 3 && blocks > 0 && err == nil; quarter++ {
		err = rewrite(file, blocks*quarter/4*editedBlock, editedBlock, noise)
	}
	return blocks > 0, err
}

func rewriteOneInHundred(file *os.File, size int64, noise *rand.ChaCha8) (changed bool, err error) {
	for offset := int64(0); offset < size && err == nil; offset += editedBlock {
		if noise.Uint64()%100 == 0 {
			changed, err = true, rewrite(file, offset, min(editedBlock, size-offset), noise)
		}
	}
	return changed, err
}

// cutNearStart takes out the bytes that the source then seems to have gained.
func cutNearStart(file *os.File, size int64, _ *rand.ChaCha8) (bool, error) {
	return cut(file, size, 1000, 100)
}

func cut(file *os.File, size, at, length int64) (bool, error) {
	if size < at+length {
		return false, nil
	}
	if _, err := io.Copy(io.NewOffsetWriter(file, at), io.NewSectionReader(file, at+length, size)); err != nil {
		return false, err
	}
	return true, file.Truncate(size - length)
}

const record = 32 << 10

func cutAndEditDensely(file *os.File, size int64, noise *rand.ChaCha8) (changed bool, err error) {
	const editedBytes = 8
	inserted := min(1<<20, size/8)
	if inserted == 0 {
		return false, nil
	}
	changed, err = cut(file, size, 0, inserted)
	for offset := int64(0); offset+editedBytes <= size-inserted && err == nil; offset += record {
		err = rewrite(file, offset, editedBytes, noise)
	}
	return changed, err
}

func shuffleRecords(file *os.File, size int64, noise *rand.ChaCha8) (changed bool, err error) {
	const length = record + 100 // so that records do not start where blocks do
	one, other := make([]byte, length), make([]byte, length)
	rand.New(noise).Shuffle(int(size/length), func(i, j int) {
		here, there := int64(i)*length, int64(j)*length
		move := func(transfer func([]byte, int64) (int, error), data []byte, offset int64) {
			if err == nil {
				_, err = transfer(data, offset)
			}
		}
		move(file.ReadAt, one, here)
		move(file.ReadAt, other, there)
		move(file.WriteAt, other, here)
		move(file.WriteAt, one, there)
		changed = true
	})
	return changed, err
}

func firstDirectory(root string) (string, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(entries, fs.DirEntry.IsDir)
	if i < 0 {
		return "", errors.New("the tree has no directory to rename; try the workload folder")
	}
	return filepath.Join(root, entries[i].Name()), nil
}

func renameFirstDirectory(root string) error {
	dir, err := firstDirectory(root)
	if err != nil {
		return err
	}
	return whileWritable(root, func() error { return os.Rename(dir, filepath.Join(root, "before-the-rename")) })
}

// checkOlder refuses a mode that cannot be set up for a tree.
func (s *session) checkOlder(t tree, mode Mode) error {
	if mode == RemoteRenamed {
		if _, err := firstDirectory(t.path); err != nil {
			return fmt.Errorf("the mode %s: %w", mode, err)
		}
	}
	if mode.startsOlder() && mode != InPlace { // new files are built beside the old
		return s.scratch.checkRoom(2 * t.needs())
	}
	return nil
}
