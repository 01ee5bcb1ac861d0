package preflight

import (
	"slices"

	"ringsync/walk"
)

// IsInTrees reports a real path that lies in a source, selected or not, or where the run may write.
func (s *Site) IsInTrees(realPath string) bool {
	if far := s.operands.Far; far != nil {
		if _, inside := far.pathTo(realPath, true, walk.Options{}); inside {
			return true
		}
	}
	return s.IsWritten(realPath) || slices.ContainsFunc(s.realSources, func(root string) bool { return s.holds(root, realPath) })
}
