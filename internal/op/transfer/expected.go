package transfer

import (
	"path"

	"ringsync/internal/model/meta"
	"ringsync/internal/request"
	"ringsync/walk"
)

// Expected is the most that sources on another machine can bring, by the spelling
// of their operands and by the rules. The receiver holds the sender to it.
type Expected struct {
	// Select takes all that any of the trees could. It lacks the rules that a tree's own files could overrule.
	Select walk.Options
	// Implied is the directories that are taken only because an operand lies below them. It is nil
	// for a push: a sender that has written the operands itself could gain nothing by breaking them.
	Implied map[string]bool

	r       *request.Request
	rules   walk.Filter
	lists   []*walk.List // for each operand, that of its root
	mayTop  bool
	atRoots map[string]bool // the names that operands give at the top
}

// Expect looks at no disk.
func Expect(r *request.Request, confined bool) (*Expected, error) {
	rules, err := compileRules(r, confined)
	if err != nil {
		return nil, err
	}
	newList := func() *walk.List { return &walk.List{Recursive: r.Select.Rsync.Recursive, Operands: true} }
	e := &Expected{r: r, Select: walk.Options{List: newList()}, atRoots: map[string]bool{}}
	if r.Source().IsFar() {
		e.Implied = map[string]bool{}
	}
	if !rules.IsEmpty() {
		e.rules, e.Select.Filter = rules.Sending(), rules.Sending().BeforeFiles()
	}
	byRoot := map[string]*walk.List{}
	for it, err := range items(r) {
		if err != nil {
			return nil, err
		}
		if byRoot[it.root] == nil {
			byRoot[it.root] = newList()
		}
		_, _ = byRoot[it.root].Add(it.listed()), e.Select.List.Add(it.listed()) // the sender refuses a bad one, if it exists
		e.lists, e.mayTop = append(e.lists, byRoot[it.root]), e.mayTop || it.top
		if path.Dir(it.path) == "." {
			e.atRoots[it.path] = true
		}
		for dir := path.Dir(it.path); e.Implied != nil && dir != "." && !e.Implied[dir]; dir = path.Dir(dir) {
			e.Implied[dir] = true
		}
	}
	for it, err := range items(r) {
		if err == nil {
			delete(e.Implied, it.path)
		}
	}
	return e, nil
}

// Allows reports whether the operands can have led to what a sender says that it has found.
func (e *Expected) Allows(f *Found) bool {
	for _, tree := range f.Trees {
		if tree.Operand >= len(e.lists) {
			return false
		}
	}
	switch name, isDir := f.Lone.Name, f.Lone.Type == meta.Directory; {
	case f.HasTop && !e.mayTop:
		return false
	case name == "":
		return true
	case name == ".":
		return isDir && e.mayTop
	default:
		return !f.HasTop && (e.atRoots[name] || isDir && (e.Implied == nil || e.Implied[name]))
	}
}

// Walk returns the walk that the sender makes, as far as it can be known here. reach gives each
// tree's path on this machine; a tree that has none is left out, unless it is the first.
func (e *Expected) Walk(f *Found, reach func(root string) string) walk.Options {
	trees := []walk.Source{{List: &walk.List{}}}
	for i, tree := range f.Trees {
		one := walk.Source{Filter: e.rules, List: e.lists[tree.Operand]}
		if i == 0 {
			trees[0] = one
		} else if one.Root = reach(tree.Root); one.Root != "" {
			trees = append(trees, one)
		}
	}
	return merged(e.r, trees)
}
