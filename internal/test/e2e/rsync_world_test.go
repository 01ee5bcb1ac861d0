package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// node is one entry of a drawn tree.
type node struct {
	Kind  string // dir, file, symlink, fifo, or link for another name of the file at Data
	Data  string
	Mode  uint32
	Age   int // in half seconds
	Owner int
	Attrs int // a bit for an xattr, and one for an ACL
}

// world is all that a command can see, by path, so that it can be made twice.
type world map[string]node

func pick[T comparable](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func drawNode(t *rapid.T, kind string) node {
	n := node{Kind: kind, Age: pick(t, "age", 0, 0, 1, 2, 9), Owner: pick(t, "owner", 0, 0, 0, 1, 2), Attrs: pick(t, "attrs", 0, 0, 0, 1, 2)}
	switch kind {
	case "dir":
		n.Mode = pick[uint32](t, "mode", 0o755, 0o755, 0o700, 0o1777, 0o555)
	case "symlink":
		n.Data, n.Attrs = pick(t, "target", "a", "b", "nowhere"), 0
	case "fifo":
		n.Mode, n.Attrs = pick[uint32](t, "mode", 0o644, 0o600), 0
	default:
		n.Mode = pick[uint32](t, "mode", 0o644, 0o644, 0o600, 0o777, 0o444, 0o4755)
		n.Data = pick(t, "data", "one", "two", "three", "")
	}
	return n
}

// drawTree fills root, mostly like the tree at model if there is one.
func (w world) drawTree(t *rapid.T, root, model string, depth int) {
	for _, name := range []string{"a", "b", "c.o", ".rsync-filter"} {
		n, modelled := w[model+"/"+name]
		kinds := []string{"", "file", "file", "dir", "dir", "symlink", "fifo"}
		switch how := pick(t, "how", "same", "same", "alike", "other"); {
		case name == ".rsync-filter":
			if !modelled || how == "other" {
				n = node{Kind: pick(t, "rules", "", "", "file"), Mode: 0o644, Data: pick(t, "text", "- a\n", "- /b\n", "+ c.o\n- *\n", "P b\n", "!\n- a/b\n")}
				n.Age = len(n.Data)
			}
		case !modelled && model != "" && how != "other":
		case !modelled || how == "other":
			n = drawNode(t, pick(t, "kind", kinds...))
		case how == "alike":
			n = drawNode(t, n.Kind)
		}
		if n.Kind == "" {
			continue
		}
		if w[root+"/"+name] = n; n.Kind == "dir" && depth > 0 {
			below := ""
			if modelled {
				below = model + "/" + name
			}
			w.drawTree(t, root+"/"+name, below, depth-1)
		}
	}
}

func (w world) drawRoot(t *rapid.T, root, model string) {
	w[root] = drawNode(t, "dir")
	w.drawTree(t, root, model, 2)
}

func (w world) paths(prefix string) (found []string) {
	for _, p := range slices.Sorted(maps.Keys(w)) {
		if strings.HasPrefix(p, prefix) {
			found = append(found, p)
		}
	}
	return found
}

// drawLinks turns some of the files under prefix into names of the first.
func (w world) drawLinks(t *rapid.T, prefix string) {
	first := ""
	for _, p := range w.paths(prefix) {
		switch {
		case w[p].Kind != "file" || path.Base(p) == ".rsync-filter" || !rapid.Bool().Draw(t, "linked"):
		case first == "":
			first = p
		default:
			w[p] = node{Kind: "link", Data: first}
		}
	}
}

// copyLinks gives the trees at others some of the hard links under prefix.
func (w world) copyLinks(t *rapid.T, prefix string, others ...string) {
	for _, other := range others {
		for _, p := range w.paths(prefix) {
			name, first := other+strings.TrimPrefix(p, prefix), other+strings.TrimPrefix(w[p].Data, prefix)
			if w[p].Kind == "link" && w[name].Kind == "file" && w[first].Kind == "file" && pick(t, "copied", true, true, false) {
				w[name] = node{Kind: "link", Data: first}
			}
		}
	}
}

func (w world) String() string {
	var out strings.Builder
	for _, p := range w.paths("") {
		n := w[p]
		fmt.Fprintf(&out, "%-22s %s %q mode %o age %d owner %d attrs %d\n", p, n.Kind, n.Data, n.Mode, n.Age, n.Owner, n.Attrs)
	}
	return out.String()
}

// build makes the world in dir. Entries get other owners only if root will run the commands.
func (w world) build(b *box, dir string) {
	const aclWithUser = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x05\x00\x05\x00\x00\x00" +
		"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x05\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	paths := w.paths("")
	for _, p := range paths {
		switch n, at := w[p], filepath.Join(dir, p); n.Kind {
		case "dir":
			testenv.Check(b, os.MkdirAll(at, 0o700))
		case "file":
			testenv.Check(b, os.WriteFile(at, []byte(n.Data), 0o600))
		case "symlink":
			testenv.Check(b, os.Symlink(n.Data, at))
		case "fifo":
			testenv.Check(b, unix.Mkfifo(at, 0o600))
		case "link":
			testenv.Check(b, os.Link(filepath.Join(dir, n.Data), at))
		}
	}
	for _, p := range slices.Backward(paths) {
		n, at := w[p], filepath.Join(dir, p)
		if n.Kind == "link" {
			continue
		}
		if b.root {
			testenv.Check(b, os.Lchown(at, n.Owner&1*7, n.Owner&2*4))
		} else if os.Geteuid() == 0 {
			testenv.Check(b, os.Lchown(at, nobody, nobody))
		}
		if n.Attrs&1 != 0 {
			testenv.Check(b, unix.Setxattr(at, "user.n", []byte("v"), 0))
		}
		if n.Attrs&2 != 0 {
			testenv.Check(b, unix.Setxattr(at, "system.posix_acl_access", []byte(aclWithUser), 0))
		}
		if !b.root && strings.HasPrefix(p, "d") || !b.root && n.Kind == "dir" { // rsync itself stumbles over these
			n.Mode |= 0o200
		}
		if n.Kind != "symlink" {
			testenv.Check(b, unix.Chmod(at, n.Mode))
		}
		stamp := unix.NsecToTimespec(1e18 + int64(n.Age)*5e8)
		testenv.Check(b, unix.UtimesNanoAt(unix.AT_FDCWD, at, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW))
	}
}
