package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
)

// The tests' own view of a tree shares no code with the product.

type entry struct {
	content  string // type, and bytes or link target
	metadata string
	ctime    syscall.Timespec
}

type treeState map[string]entry

type inode struct{ device, number uint64 }

func (b *box) treeState(name string) treeState {
	b.Helper()
	root := b.path(name) + "/"
	entries, firstName := treeState{}, map[inode]string{}
	testenv.Check(b, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var st syscall.Stat_t
		if err := syscall.Lstat(path, &st); err != nil {
			return err
		}
		rel := strings.TrimPrefix(path, root)
		id := inode{st.Dev, st.Ino}
		if _, seen := firstName[id]; !seen {
			firstName[id] = rel
		}
		e := entry{content: fmt.Sprint(d.Type(), st.Rdev), ctime: st.Ctim}
		e.metadata = fmt.Sprintf("%o %d:%d %v %q inode of %q", st.Mode, st.Uid, st.Gid, st.Mtim, xattrs(path), firstName[id])
		var data []byte
		if d.Type().IsRegular() {
			data, err = os.ReadFile(path)
			e.content += fmt.Sprintf(" %d %.8x", len(data), sha256.Sum256(data))
		} else if target, err := os.Readlink(path); err == nil {
			e.content += " " + target
		}
		entries[rel] = e
		return err
	}))
	return entries
}

func xattrs(path string) []string {
	buf := make([]byte, 16<<10)
	n, _ := unix.Llistxattr(path, buf)
	attrs := strings.FieldsFunc(string(buf[:max(n, 0)]), func(r rune) bool { return r == 0 })
	for i, name := range attrs {
		n, _ := unix.Lgetxattr(path, name, buf)
		attrs[i] += "=" + string(buf[:max(n, 0)])
	}
	slices.Sort(attrs)
	return attrs
}

func (s treeState) keeping(keep func(entry) entry) treeState {
	kept := treeState{}
	for path, e := range s {
		kept[path] = keep(e)
	}
	return kept
}

func (s treeState) contents() treeState {
	return s.keeping(func(e entry) entry { return entry{content: e.content} })
}

func (s treeState) copyable() treeState {
	return s.keeping(func(e entry) entry { return entry{content: e.content, metadata: e.metadata} })
}

// diff describes the first difference, or nothing.
func (s treeState) diff(want treeState) string {
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(s))) {
		if s[path] != want[path] {
			return fmt.Sprintf("%q:\n got %v\nwant %v", path, s[path], want[path])
		}
	}
	return ""
}

func (b *box) expectEqual(got, want treeState) {
	b.Helper()
	if diff := got.diff(want); diff != "" {
		b.Fatal(diff)
	}
}

// expectCopy demands that dst is all that a copy of src can be.
func (b *box) expectCopy(src, dst string) {
	b.Helper()
	b.expectEqual(b.treeState(dst).copyable(), b.treeState(src).copyable())
}

// untouched demands that nothing at all happens to a tree during do.
func (b *box) untouched(name string, do func()) {
	b.Helper()
	before := b.treeState(name)
	do()
	b.expectEqual(b.treeState(name), before)
}

func isTemporary(path string) bool { return strings.HasPrefix(filepath.Base(path), ".ringsync-") }

// expectOldOrNew demands that every real name holds one of two whole versions.
func (b *box) expectOldOrNew(got, old, fresh treeState) {
	b.Helper()
	for path, e := range got {
		if !isTemporary(path) && e.content != old[path].content && e.content != fresh[path].content {
			b.Fatalf("%q is neither the old nor the new entry: %v", path, e)
		}
	}
	for path, e := range old {
		if _, ok := got[path]; !ok && e.content[0] == '-' && strings.HasPrefix(fresh[path].content, "-") {
			b.Fatalf("%q has lost both its old and its new content", path)
		}
	}
}
