package walk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// listing is the selected entries of a directory, in one of two forms.
type listing struct {
	entries []fsx.Dirent

	// If a List alone names the entries, they are not copied out of it: a Dirent
	// is larger than most paths. A pick is the index of a name's first record.
	picks []pick
	from  listed
}

type pick uint32

// notDirectory is the top bit, so that subdirectories sort first.
const notDirectory pick = 1 << 31

func isDir(entry fsx.Dirent) bool { return entry.Type == unix.DT_DIR }

func (l *listing) len() int { return len(l.entries) + len(l.picks) }

func (l *listing) at(i int) fsx.Dirent {
	if len(l.picks) == 0 {
		return l.entries[i]
	}
	entry := fsx.Dirent{Name: l.from.nextName(int(l.picks[i] &^ notDirectory))}
	if l.picks[i]&notDirectory == 0 {
		entry.Type = unix.DT_DIR
	}
	return entry
}

func (l *listing) addPick(record int, directory bool) {
	if directory {
		l.picks = append(l.picks, pick(record))
	} else {
		l.picks = append(l.picks, pick(record)|notDirectory)
	}
}

// sort puts subdirectories first, and then goes by inode, which is close to the order on disk.
func (l *listing) sort(ctx context.Context) error {
	if err := sortUntilCancelled(ctx, l.picks, cmp.Compare[pick]); err != nil {
		return err
	}
	return sortUntilCancelled(ctx, l.entries, func(a, b fsx.Dirent) int {
		switch {
		case isDir(a) && !isDir(b):
			return -1
		case isDir(b) && !isDir(a):
			return 1
		case a.Source != b.Source:
			return cmp.Compare(a.Source, b.Source)
		case a.Order != b.Order:
			return cmp.Compare(a.Order, b.Order)
		}
		return strings.Compare(a.Name, b.Name)
	})
}

// subdirs returns the start of a sorted listing, up to the first entry that is no directory.
func (l *listing) subdirs() listing {
	count := 0
	for count < l.len() && isDir(l.at(count)) {
		count++
	}
	switch {
	case len(l.picks) > 0:
		return listing{picks: l.picks[:count], from: l.from}
	case count < len(l.entries)/2: // a copy lets the names of the files be freed
		return listing{entries: slices.Clone(l.entries[:count])}
	}
	return listing{entries: l.entries[:count]}
}

// dropDuplicates keeps one entry of each name: the first directory, or if there
// is none, the first entry. It returns the later sources of each directory.
func (l *listing) dropDuplicates() (alsoIn map[string][]int) {
	alsoIn = map[string][]int{}
	first, kept := map[string]int{}, l.entries[:0]
	for _, entry := range l.entries {
		switch i, seen := first[entry.Name]; {
		case !seen:
			first[entry.Name], kept = len(kept), append(kept, entry)
		case isDir(entry) && isDir(kept[i]):
			alsoIn[entry.Name] = append(alsoIn[entry.Name], int(entry.Source))
		case isDir(entry):
			kept[i] = entry
		}
	}
	l.entries = kept
	return alsoIn
}
