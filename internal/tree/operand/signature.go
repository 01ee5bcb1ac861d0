package operand

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// SignatureOf returns the zero Signature on a failure.
func SignatureOf(dir fsx.Ref) (s meta.Signature) {
	const mostNames = 1024
	fd := dir.FD
	if dir.Name != "" {
		var err error
		if fd, err = fsx.Open(dir.FD, dir.Name, unix.O_PATH, 0, true); err != nil {
			return s
		}
		defer fsx.Close(fd)
	}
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
	return s
}

// SignaturesOf returns Several for a meta.Trees.
func SignaturesOf(tops *walk.Tops) []meta.Signature {
	all, room := make([]meta.Signature, len(tops.Dirs)+len(tops.All())), 64<<10 // for names, since all go in one message
	sign := func(i int, dir string) {
		all[i] = SignatureOf(fsx.Path(dir))
		if room -= len(all[i].Names); room < 0 {
			all[i].Names, all[i].Unlisted = nil, true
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
