// Package transfer runs a sync whose operands and rules are rsync's.
//
// What the operands mean depends on both trees, which may lie on two machines. So there are two
// halves: Gather looks at the sources, and Receive at the destination. All that passes from the
// one to the other is Found, which is plain data. Run is both halves on one machine.
package transfer

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"strings"

	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
)

// item is one source operand, parted where the transfer begins.
type item struct {
	root string
	path string // from the root, clean; "." for the root itself
	// contents says that it ended in a slash, and top that it names the root too.
	contents, top bool
	absolute      bool // --relative keeps all of it, and shows it with its leading slash
}

// listed is the item as a walk.List takes it.
func (it item) listed() string {
	if it.contents {
		return it.path + "/"
	}
	return it.path
}

// items reads the operands by their spelling alone, so both machines agree on them.
func items(r *request.Request) iter.Seq2[item, error] {
	chosen := &r.Select.Rsync
	return func(yield func(item, error) bool) {
		for _, entry := range chosen.Entries {
			if !yield(readItem(string(r.Source().Path), confine(entry), chosen.Relative)) {
				return
			}
		}
		for _, source := range r.Sources {
			if chosen.Listed || !yield(readItem(".", cmp.Or(string(source.Path), "."), chosen.Relative)) {
				return
			}
		}
	}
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
		return it, badOperand(spelled, errors.New(`it has ".." in the part that --relative keeps; put /./ after it`))
	}
	it.top = it.path == "" || strings.HasPrefix(it.path+"/", "./")
	it.root, it.path = fsx.Under(cmp.Or(base, "."), it.root), path.Clean(it.path)
	return it, nil
}

func badOperand(spelled string, why error) error {
	if why == nil {
		return nil
	}
	return &problem.Problem{Code: problem.BadOperand, Path: spelled, Err: why}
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

func compileRules(r *request.Request, confined bool) (*filter.Rules, error) {
	rules, err := filter.FromLines(r.Select.Rsync.Rules, r.Select.Rsync.NUL, filter.UsersCVS())
	if err == nil && confined && rules.ReadsFiles() {
		return nil, problem.RulesConfined
	}
	return rules, err
}
