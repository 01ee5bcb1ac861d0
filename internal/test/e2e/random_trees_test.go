package e2e

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"ringsync/internal/test/testenv"
)

// randomTrees is a source s, and twins one/ and two/ that each hold a destination d and
// an earlier snapshot ref. Either tree may have a mount at c.
type randomTrees struct {
	*box
	sourceMount, destMount string // "", "tmpfs" or "bind"
}

// drawTrees makes the trees on a filesystem of their own, which remove drops.
func drawTrees(t *rapid.T, outer *box, following bool) (trees randomTrees, remove func()) {
	b := *outer
	b.dir = outer.path("trees")
	outer.sh("mkdir -p trees; mount -t tmpfs none trees")
	remove = func() { testenv.Check(outer, unix.Unmount(b.dir, unix.MNT_DETACH)) }
	trees = randomTrees{&b, pick(t, "source mount", "", "", "", "tmpfs", "bind"), pick(t, "destination mount", "", "", "", "tmpfs", "bind")}

	b.sh("mkdir s outside one two one/d two/d; : > s/anchor; echo outside > outside/f")
	trees.mountAt("s", trees.sourceMount)
	trees.mountAt("one/d", trees.destMount)
	trees.mountAt("two/d", trees.destMount)
	b.sh("cd s; " + edits(t))
	// These copies may fail in part, on a mount, and that is fine.
	b.attempt(pick(t, "destination", "cp -a s/. one/d", "cp -a s/. one/d", "cp -a --no-preserve=links s/. one/d", "cp -a s/anchor one/d"))
	b.attempt(pick(t, "snapshot", "cp -a s one/ref", "cp -al one/d one/ref", "cp -a --no-preserve=links s one/ref"))
	for _, dir := range []string{"s", "one/d"} {
		if pick(t, "edit "+dir, true, true, false) {
			b.sh("cd " + dir + "; " + edits(t))
		}
	}
	b.attempt(pick(t, "rare case", rareCases()...))
	if following {
		b.sh("find s -type l -delete; " + pick(t, "link", "ln -s anchor s/link", "ln -s ../outside s/link", "ln -s ../outside/f s/link"))
	}
	b.sh("cp -a one/. two")
	return trees, remove
}

// rareCases are states that random edits seldom reach.
func rareCases() []string {
	const cleared = "rm -rf s/a s/b one/d/a one/d/b one/ref/a one/ref/b; "
	return []string{
		"true",
		"rm -rf s/b one/d/b; echo file > s/b; mkdir one/d/b; echo inside > one/d/b/a",
		"true",
		"rm -rf s/b one/d/b; echo file > one/d/b; mkdir s/b; echo inside > s/b/a",
		cleared + "echo 1 > s/a; cp -p s/a s/b; cp -p s/a one/d/a; ln one/d/a one/d/b; chmod 600 s/a s/b",
		cleared + "echo 1 > s/a; ln s/a s/b; cp -p s/a one/ref/a; cp -p s/a one/ref/b; cp -p s/a one/d/b",
		"mkdir -p one/d/c; echo extra > one/d/c/extra",
	}
}

func (trees randomTrees) mountAt(tree, kind string) {
	switch kind {
	case "tmpfs":
		trees.sh(fmt.Sprintf("mkdir %s/c; mount -t tmpfs -o mode=755 none %[1]s/c", tree))
	case "bind":
		trees.sh(fmt.Sprintf("mkdir -p %s/c bound/%[1]s; mount --bind bound/%[1]s %[1]s/c", tree))
	}
}

// sourceState is all that can be seen of the source, link counts included.
func (trees randomTrees) sourceState() treeState {
	state := trees.treeState("s")
	for path, e := range trees.treeState("outside") {
		state["../outside/"+path] = e
	}
	state["link counts"] = entry{content: trees.sh("find s outside -printf '%p %n, '").text}
	return state
}

// outcome is what runs on the two twins must have in common. It leaves out
// the times of directories, since some are those of the run itself.
func (trees randomTrees) outcome(twin string) treeState {
	all := trees.treeState(twin).copyable()
	for path, e := range all {
		if e.isDirectory() {
			all[path] = entry{content: e.content}
		}
	}
	delete(all, "m") // whose lines come in any order
	return all
}

func (e entry) isDirectory() bool { return strings.HasPrefix(e.content, "d") }

func (e entry) isRegular() bool { return strings.HasPrefix(e.content, "-") }

// drawFlags takes at most one flag from each group. A group lists its flags, separated by "|".
func drawFlags(t *rapid.T, groups ...string) (flags []string) {
	for _, group := range groups {
		if pick(t, "use "+group, false, true) {
			flags = append(flags, pick(t, "which", strings.Split(group, "|")...))
		}
	}
	return flags
}

func hasFlag(flags []string, prefixes ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	})
}
