package protocol

import (
	"slices"

	"ringsync/internal/model/meta"
	"ringsync/internal/remote/wire"
	"ringsync/walk"
)

// Several describes sources that each land under their own name.
type Several struct {
	// Dirs is the directories that hold them, as they are to be shown.
	Dirs    []string
	Tops    []walk.Top
	Repeats bool
	// Where has one item for each of the Tops. It is of the entry itself for a directory, and otherwise of the one that holds it.
	Where []Whereabouts
	// Signatures is for a later try, and is as Several in meta.Trees.
	Signatures []meta.Signature
}

func (m *Several) code(c *wire.Codec) {
	wire.List(c, &m.Dirs, c.String)
	c.Flags(&m.Repeats)
	wire.List(c, &m.Tops, func(top *walk.Top) {
		c.String(&top.Name)
		wire.Number(c, &top.Tree)
		c.Flags(&top.IsLink, &top.IsDir)
	})
	wire.List(c, &m.Where, func(where *Whereabouts) { where.code(c) })
	codeWhole(c, &m.Signatures)
	c.Require(len(m.Signatures) <= len(m.Dirs)+len(m.Tops), "the sources are described wrongly")
	c.Require(len(m.Where) == len(m.Tops) && len(m.Tops) > 0 && !slices.ContainsFunc(m.Tops, func(top walk.Top) bool { return !IsName(top.Name) }), "the sources are described wrongly")
}

func (w *Whereabouts) code(c *wire.Codec) {
	c.String(&w.Spot.Device)
	c.String(&w.Spot.Path)
	codeLineage(c, &w.Lineage)
}
