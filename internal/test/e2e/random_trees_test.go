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
	b.env = append(slices.Clone(b.env), "XDG_STATE_HOME="+b.path("state")) // the last case had the same paths
	outer.sh("mkdir -p trees; mount -t tmpfs none trees")
	remove = func() { testenv.Check(outer, unix.Unmount(b.dir, unix.MNT_DETACH)) }
	trees = randomTrees{&b, pick(t, "source mount", "", "", "", "tmpfs", "bind"), pick(t, "destination mount", "", "", "", "tmpfs", "bind")}

	b.sh("mkdir -p s outside model/d one/d two/d; : > s/anchor; echo outside > outside/f")
	trees.mountAt("s", trees.sourceMount)
	for _, dest := range []string{"model/d", "one/d", "two/d"} {
		trees.mountAt(dest, trees.destMount)
	}
	b.sh("cd s; " + edits(t))
	// These copies may fail in part, on a mount, and that is fine.
	b.attempt(pick(t, "destination", "cp -a s/. model/d", "cp -a s/. model/d", "cp -a --no-preserve=links s/. model/d", "cp -a s/anchor model/d"))
	b.attempt(pick(t, "snapshot", "cp -a s model/ref", "cp -al model/d model/ref", "cp -a --no-preserve=links s model/ref"))
	for _, dir := range []string{"s", "model/d"} {
		if pick(t, "edit "+dir, true, true, false) {
			b.sh("cd " + dir + "; " + edits(t))
		}
	}
	b.attempt(pick(t, "rare case", rareCases()...))
	if following {
		b.sh("find s -type l -delete; " + pick(t, "link", "ln -s anchor s/link", "ln -s ../outside s/link", "ln -s ../outside/f s/link"))
	}
	// A sync also goes by births and ctimes, so both twins are copies, made after the last change to the source.
	b.sh(nextTick + "cp -a model/. one; cp -a model/. two")
	return trees, remove
}

// rareCases are states that random edits seldom reach.
func rareCases() []string {
	const cleared = "rm -rf s/a s/b model/d/a model/d/b model/ref/a model/ref/b; "
	return []string{
		"true",
		"rm -rf s/b model/d/b; echo file > s/b; mkdir model/d/b; echo inside > model/d/b/a",
		"true",
		"rm -rf s/b model/d/b; echo file > model/d/b; mkdir s/b; echo inside > s/b/a",
		cleared + "echo 1 > s/a; cp -p s/a s/b; cp -p s/a model/d/a; ln model/d/a model/d/b; chmod 600 s/a s/b",
		cleared + "echo 1 > s/a; ln s/a s/b; cp -p s/a model/ref/a; cp -p s/a model/ref/b; cp -p s/a model/d/b",
		"mkdir -p model/d/c; echo extra > model/d/c/extra",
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
