package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// transfer is the operands, resolved.
type transfer struct {
	sources        []walk.Source
	rootRulesApply []bool                // for each source, whether its root's own files of rules count
	top            string                // the directory whose metadata the destination takes, if any
	timesNamed     map[string]int        // how many operands name each entry at the top
	lists          map[string]*walk.List // by root, that of its last source
	rules          *filter.Rules
	emptyDirs      map[string]bool // those that are left out
	allAbsolute    bool
	namesRoot      bool // an operand starts with "./", which counts as an item even if it is not copied
	unreachable    bool // a source could not be reached

	dest         string
	renamed      string // the one item that takes the destination's name, if there is one
	only, onlyAs string // that item if it is no directory, and its new name
	missing      int    // how many directories have to be made for the destination
	empty        bool   // there is nothing to do
}

// item is one source operand, parted where the transfer begins.
type item struct {
	root string
	path string // from the root, clean; "." for the root itself
	// contents says that it ended in a slash, and top that it names the root too.
	contents, top bool
	absolute      bool // --relative keeps all of it, and shows it with its leading slash
}

func endsAsDirectory(spelled string) bool {
	last := spelled[strings.LastIndexByte(spelled, '/')+1:]
	return last == "" || last == "." || last == ".."
}

// readItem reads an operand, which leads from base.
func readItem(base, spelled string, relative bool) (item, error) {
	it := item{contents: endsAsDirectory(spelled)}
	switch root, rest, cut := strings.Cut(spelled, "/./"); {
	case !relative && it.contents:
		it.root, it.path = spelled, "."
	case !relative:
		it.root, it.path = operand.Split(spelled)
	case cut:
		it.root, it.path = cmp.Or(root, "/"), strings.TrimLeft(rest, "/")
	case path.IsAbs(spelled):
		it.root, it.path, it.absolute = "/", strings.TrimLeft(spelled, "/"), true
	default:
		it.root, it.path = ".", spelled
	}
	if strings.Contains("/"+it.path+"/", "/../") {
		return it, refuse(exitUsage, text.Quote(spelled)+` has ".." in the part that --relative keeps; put /./ after it`)
	}
	it.top = it.path == "" || strings.HasPrefix(it.path+"/", "./")
	it.root, it.path = fsx.Under(base, it.root), path.Clean(it.path)
	it.contents = it.contents && (it.path == "." || operand.IsDirectory(fsx.Under(it.root, it.path)))
	return it, nil
}

// confine keeps an entry of --files-from inside the source.
func confine(entry string) string {
	if strings.Contains("/"+entry+"/", "/../") {
		clean := path.Clean("/" + entry)
		if endsAsDirectory(entry) {
			clean += "/"
		}
		entry = clean
	}
	return cmp.Or(strings.TrimLeft(entry, "/"), ".")
}

// gather reads the sources. One that is missing is reported, and the rest go on.
func gather(c *command, in *lines.Inputs, rules *filter.Rules, out *output) (*transfer, error) {
	last := len(c.operands) - 1
	t := &transfer{dest: c.operands[last], rules: rules, timesNamed: map[string]int{}, lists: map[string]*walk.List{}, allAbsolute: true}
	if err := t.readOperands(c, in, out); err != nil {
		return nil, err
	}
	for i, source := range t.sources {
		var err error
		if t.sources[i].Filter, err = rules.ForSource(source.Root, t.rootRulesApply[i]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *transfer) readOperands(c *command, in *lines.Inputs, out *output) error {
	if c.filesFrom == "" {
		for _, spelled := range c.operands[:len(c.operands)-1] {
			if err := t.readOperand(c, ".", spelled, out); err != nil {
				return err
			}
		}
		return nil
	}
	base := c.operands[0]
	if err := unix.Access(base+"/.", unix.F_OK); err != nil {
		return problem.Entry("open source", base, err)
	}
	err := in.ReadList(c.filesFrom, c.from0, func(entry string) error { return t.readOperand(c, base, confine(entry), out) })
	if err != nil {
		return refusal{fmt.Errorf("--files-from %s: %w", text.Quote(c.filesFrom), err), exitUsage}
	}
	return nil
}

func (t *transfer) readOperand(c *command, base, spelled string, out *output) error {
	it, err := readItem(base, spelled, c.relative.on)
	if err != nil {
		return err
	}
	wanted := t.isWanted(c, it, out)
	t.namesRoot = t.namesRoot || it.top && c.dirs.on && it.path != "." && operand.IsDirectory(it.root)
	if it.top && c.dirs.on && (it.path == "." && wanted || it.path != "." && !c.choosing.omitImpliedDirs && operand.IsDirectory(it.root)) {
		t.take(c, it.root)
		t.top, t.rootRulesApply[len(t.sources)-1] = cmp.Or(t.top, it.root), true
	}
	if !wanted {
		return nil
	}
	return t.add(c, it)
}

func (t *transfer) isWanted(c *command, it item, out *output) bool {
	spelled := fsx.Under(it.root, it.path)
	if it.contents && !strings.HasSuffix(spelled, "/") {
		spelled += "/"
	}
	info, err := os.Lstat(spelled)
	if err != nil {
		// Only a name that is plainly absent from its directory says something about the source.
		t.unreachable = t.unreachable || !errors.Is(err, fs.ErrNotExist) || it.path == "." || !operand.IsDirectory(it.root)
		out.failure(err)
		return false
	}
	isDir := info.IsDir() || info.Mode()&fs.ModeSymlink != 0 && c.followsToDirectory(spelled, it.path)
	if strings.Contains(it.path, "/") && t.rules.Sending().Excludes(it.path, isDir) { // the walk would still copy the directories above it
		return false
	}
	if !c.dirs.on && isDir {
		out.info("skipping directory " + out.escape(it.path))
		return false
	}
	return true
}

// take makes the last source one with this root. Neighbours with one root share a source;
// others may not, since order decides which of two entries with one name is copied.
func (t *transfer) take(c *command, root string) {
	if len(t.sources) == 0 || t.sources[len(t.sources)-1].Root != root {
		t.sources = append(t.sources, walk.Source{Root: root, List: &walk.List{Recursive: c.recursive.on, Operands: true}})
		t.rootRulesApply = append(t.rootRulesApply, c.relative.on)
		t.lists[root] = t.sources[len(t.sources)-1].List
	}
}

func (t *transfer) add(c *command, it item) error {
	// A name that nothing earlier can have supplied may join any source with its root.
	isNew := !c.relative.on && t.top == "" && t.timesNamed[it.path] == 0
	t.allAbsolute = t.allAbsolute && it.absolute
	if !strings.Contains(it.path, "/") {
		t.timesNamed[it.path]++
	}
	if it.contents {
		it.path += "/"
	}
	if !isNew || t.lists[it.root] == nil {
		t.take(c, it.root)
	}
	return t.lists[it.root].Add(it.path)
}

// selection returns the first source's root, and the walk of them all.
func (t *transfer) selection(c *command) (string, walk.Options) {
	first := t.sources[0]
	opts := c.following()
	opts.Filter, opts.List, opts.Merge, opts.OneFileSystem, opts.ByDevice = first.Filter, first.List, t.sources[1:], c.oneFileSystem, true
	opts.OmitDirs = t.emptyDirs
	return first.Root, opts
}
