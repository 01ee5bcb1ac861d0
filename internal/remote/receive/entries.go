package receive

import (
	"iter"
	"slices"

	"ringsync/internal/remote/protocol"
)

// entries is the names in a listing. Those that were left out are not sent, so they must be asked for.
type entries struct {
	source *Source
	node   *node
	names  []string
	index  protocol.NameIndex
	empty  bool
}

func (e *entries) Selected() iter.Seq[string] { return slices.Values(e.names) }
func (e *entries) IsEmpty() bool              { return e.empty }

func (e *entries) IsSelected(name string) bool {
	_, found := e.index.Find(name)
	return found
}

func (e *entries) LeftOut(like []string) iter.Seq[string] {
	return slices.Values(e.source.leftOut(e.node.path(), like))
}

func (e *entries) IsLeftOut(name string) bool {
	return !e.IsSelected(name) && slices.Contains(e.source.leftOut(e.node.path(), []string{name}), name)
}
