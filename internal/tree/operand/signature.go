package operand

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// SignatureOf returns the zero Signature on a failure.
func SignatureOf(dir fsx.Ref) meta.Signature { return askOpen(dir, signatureOfOpen) }

func signatureOfOpen(fd int) (s meta.Signature) {
	const mostNames = 1024
	identity, kind := Identify(fsx.FD(fd)), fsx.FilesystemOf(fd)
	s.Inode = xxh3.HashString(fmt.Sprint(identity.ID.Ino, identity.Born))
	if !kind.MayRenumber() {
		return s
	}
	for name, err := range fsx.Names(fd, ".", false) {
		if err != nil || len(s.Names) == mostNames { // their order does not last either, so a part of them says nothing
			s.Names, s.Unlisted = nil, true
			break
		}
		s.Names = append(s.Names, xxh3.HashString(name))
	}
	slices.Sort(s.Names)
	st, _ := fsx.FD(fd).Describe() // a later signature then differs
	s.Looks = xxh3.HashString(fmt.Sprint(kind, st.Mtime, s.Names))
	if isOnADevice := unix.Major(st.ID.Dev) != 0; isOnADevice { // and not a share, which others may be changing
		s.Files = sampleFiles(fd)
	}
	return s
}

// sampleFiles goes breadth first and by name, so an unchanged tree gives the same files.
// It leaves out small ones, which a camera or a desktop puts on every card.
func sampleFiles(top int) (files []uint64) {
	const mostDirs, mostInADir, enough, leastSize = 16, 16, 64, 4 << 10
	dirs, buf := []string{"."}, make([]byte, 32<<10)
	for i := 0; i < min(len(dirs), mostDirs) && len(files) < enough; i++ {
		fd, err := fsx.OpenListing(top, dirs[i], false)
		if err != nil {
			continue
		}
		var entries []fsx.Dirent
		_ = fsx.ReadDir(context.Background(), fd, buf, func(entry fsx.Dirent) { entries = append(entries, entry) }) // the run reports it
		slices.SortFunc(entries, func(a, b fsx.Dirent) int { return strings.Compare(a.Name, b.Name) })
		looked := 0
		for _, entry := range entries {
			if path := fsx.Join(dirs[i], entry.Name); entry.Name[0] == '.' { // unfinished files come and go
				continue
			} else if entry.IsDir(fd, false) {
				dirs = append(dirs, path)
			} else if looked++; looked <= mostInADir {
				if st, err := fsx.At(fd, entry.Name).Stat(); err == nil && st.Size >= leastSize {
					files = append(files, xxh3.HashString(fmt.Sprint(path, "/", st.Size)))
				}
			}
		}
		fsx.Close(fd)
	}
	return files
}

// SignaturesOf returns Several for a meta.Trees.
func SignaturesOf(tops *walk.Tops) []meta.Signature {
	all, room := make([]meta.Signature, len(tops.Dirs)+len(tops.All())), 64<<10 // for names, since all go in one message
	sign := func(i int, dir string) {
		all[i] = SignatureOf(fsx.Path(dir))
		if room -= len(all[i].Names) + len(all[i].Files); room < 0 {
			all[i] = all[i].MayLoseAll()
			all[i].Unlisted = true
		}
	}
	for i, dir := range tops.Dirs {
		sign(i, dir)
	}
	for i, top := range tops.All() {
		if top.IsDir {
			sign(len(tops.Dirs)+i, tops.Path(top.Name))
		}
	}
	return all
}
