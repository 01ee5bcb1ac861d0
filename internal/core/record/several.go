package record

import (
	"cmp"
	"slices"

	"ringsync/internal/model/plan"
)

// Several sources share the history of their destination. Each counts as a run from the directory
// that holds it, so the history stays right while a glob gains and loses names.

// Several describes them. Subject.Source is then the first of the trees.
type Several struct {
	// Trees is the directories that hold them, and InCamera says of each that it lies in a camera's folder.
	Trees    []Tree
	InCamera []bool
	// TreeOf is given the name of a source.
	TreeOf func(name string) int
	// Names is a hash of all the sources.
	Names uint64
}

// TreeAt identifies the directory at a real path.
func TreeAt(realDir string) Tree { return treeAt(realDir, "") }

// laterTrees returns all but the first.
func (s *Subject) laterTrees() []Tree { return s.Several.Trees[min(1, len(s.Several.Trees)):] }

// foreignRuns returns the runs of the sources that are not akin to any of these. Those that it has shared with them are their own.
func (h *history) foreignRuns(own []Tree, shared plan.Spans) plan.Spans {
	var runs []plan.Span
	for _, other := range h.Sources {
		if !slices.ContainsFunc(own, other.Tree.isAkinTo) {
			runs = append(runs, other.Runs...)
		}
	}
	return without(runs, shared)
}

func without(runs []plan.Span, own plan.Spans) plan.Spans {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run plan.Span) bool {
		i, found := slices.BinarySearchFunc(own, run[0], func(span plan.Span, start plan.Instant) int { return cmp.Compare(span[0], start) })
		return found && own[i] == run
	})
	return plan.Spans{}.With(mostSources*mostRuns, runs...)
}

// adoptSeveral gives each tree the history as it would see it alone. The Memory's own is that of them all.
func (m *Memory) adoptSeveral(h *history) {
	var all []plan.Span
	runs := make([]plan.Spans, len(m.feeders))
	for i, tree := range m.feeders {
		if at := h.find(tree); at >= 0 {
			runs[i] = h.Sources[at].Runs
			all = append(all, runs[i]...)
		}
	}
	m.Runs = plan.Spans{}.With(mostSources*mostRuns, all...)
	m.OtherRuns = h.foreignRuns(m.feeders, m.Runs)
	for i := range m.feeders {
		own := m.History
		own.Runs, own.OtherRuns = runs[i], without(slices.Concat(m.Runs, m.OtherRuns), runs[i])
		m.byTree = append(m.byTree, &own)
	}
}

// For returns what is known of the directory when one of its entries is judged.
func (m *Memory) For(d *Dir, name string) *plan.DirHistory {
	if !d.isMadeUp {
		return &d.DirHistory
	}
	several, own := &m.subject.Several, d.DirHistory
	tree := several.TreeOf(name)
	own.InCamera, own.HasCtime = several.InCamera[tree], own.HasCtime && tree == 0 // only the first tree's filesystem is known
	if m.byTree != nil {
		own.History = m.byTree[tree]
	}
	return &own
}
