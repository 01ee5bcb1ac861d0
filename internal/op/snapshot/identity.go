package snapshot

import "ringsync/internal/request"

// isOf reports whether the snapshots so far are of this source.
func (s series) isOf(source *request.Snapshotting) bool {
	return s.Source == source.Of || !s.Exact && s.Source == source.OfAnyUser
}
