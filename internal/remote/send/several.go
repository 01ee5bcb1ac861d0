package send

import (
	"path/filepath"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/tree/operand"
)

// describeTops tells where each of several sources lies, since any of them could be in the destination.
func (s *Sender) describeTops() {
	tops := s.opts.Select.Tops
	several, known := &protocol.Several{Dirs: tops.Spelled, Tops: tops.All(), Repeats: tops.Repeats}, map[string]protocol.Whereabouts{}
	for i, dir := range operand.RealPaths(tops) {
		if several.Tops[i].IsDir {
			s.roots = append(s.roots, dir)
		} else {
			dir = filepath.Dir(dir)
		}
		if _, isKnown := known[dir]; !isKnown {
			known[dir] = protocol.Whereabouts{Spot: s.mounts.SpotOf(dir), Lineage: operand.Lineage(dir)}
		}
		several.Where = append(several.Where, known[dir])
	}
	several.Signatures = operand.SignaturesOf(tops)
	s.offer.Several, s.offer.TopIsAll = several, false
}

// lostMount returns one below a source that has gone since the sender was opened.
func (s *Sender) lostMount() string {
	if s.opts.Select.Tops == nil {
		return s.mounts.LostBelow(s.real)
	}
	for _, root := range s.roots {
		if point := s.mounts.LostBelow(root); point != "" {
			return point
		}
	}
	return ""
}
