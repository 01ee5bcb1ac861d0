package plan

import "strings"

// worthATurn is the size from which an old copy saves more than the flush and the round trip that it costs to wait for it.
const worthATurn = 64 << 10

// Forerunners guesses which files have grown from the old copy of another, as log.1 has from log. It maps each to
// that other, by their places in files. describe says where a file is, and whether some extra looks like it.
//
// A family is the files of one directory whose names differ only in digits and separators. Its old copy with the latest
// time is the one that was being written, and that has become the first new file that is no older and no smaller.
// So a family has one guess, which reads no more than the file that it could save.
func Forerunners[Dir comparable](files []Succession, describe func(i int) (dir Dir, name string, isRenamed bool)) map[int]int {
	type family struct {
		dir  Dir
		stem string
	}
	families, isOld, isNew, hasExtra := map[family][]int{}, map[RenameKey]bool{}, map[RenameKey]bool{}, map[int]bool{}
	for i, file := range files {
		if max(file.New.Size, file.Old.Size) >= worthATurn {
			dir, name, isRenamed := describe(i)
			of := family{dir, stemOf(name)}
			families[of], isOld[file.Old], isNew[file.New], hasExtra[i] = append(families[of], i), true, true, isRenamed
		}
	}
	guesses := map[int]int{}
	for _, members := range families {
		from := members[0]
		for _, i := range members {
			if files[i].Old.Mtime.Compare(files[from].Old.Mtime) > 0 {
				from = i
			}
		}
		live, grown := files[from], -1
		if live.Old.Size < worthATurn || isNew[live.Old] {
			continue
		}
		for _, i := range members {
			file := files[i]
			mayHaveGrown := i != from && !hasExtra[i] && !isOld[file.New] && file.New.Size >= live.Old.Size && file.New.Mtime.Compare(live.Old.Mtime) >= 0
			// Numbered files that are only edited, such as disk images, show none of these signs.
			hasRotated := file.Old.Size == 0 || isNew[file.Old] || live.New.Size < live.Old.Size
			if mayHaveGrown && hasRotated && (grown < 0 || file.New.Mtime.Compare(files[grown].New.Mtime) < 0) {
				grown = i
			}
		}
		if grown >= 0 {
			guesses[grown] = from
		}
	}
	return guesses
}

func stemOf(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("0123456789.-_", r) {
			return -1
		}
		return r
	}, name)
}
