package job

import (
	"errors"
	"io/fs"
	"path/filepath"

	"ringsync/internal/core/record"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// rootClaim is what is known of a destination's root before the run changes it.
type rootClaim struct {
	path   string // real
	source uint64 // the inode number of the source's root
	// isTaken says that the run makes the root, or finishes it, or is told to treat it as if it had.
	isTaken bool
	// closedBefore is set for a later round of a watch.
	closedBefore uint32
}

// claim reports a root that takes all of its source's metadata, but for the rights that its user has closed. Any other was somebody's before.
func (c *rootClaim) claim() (isOwn bool, closed uint32) {
	if c.isTaken {
		return true, 0
	}
	return record.WasMadeFor(c.path, c.source)
}

// settleAccess decides who will be able to reach the copy.
func (j *job) settleAccess() {
	req, place := &j.req, j.site.Places.Root.Place
	j.forEachRoot(func(_ int, r *root) {
		top, _ := j.source.Look(r.path) // the run has opened it, or is about to fail at that
		found, err := fsx.At(place.Base, r.path).Describe()
		isNew := !place.Exists() || errors.Is(err, fs.ErrNotExist) || err == nil && (found.IsUnfinishedRoot() || !found.IsDir())
		r.claim = rootClaim{path: r.realCopy, source: top.ID.Ino, isTaken: isNew || req.Write.Root.Adopt || req.Op == request.Snapshot || req.Policy.IsRsync()}
		if req.Watch.Since != nil {
			_, r.claim.closedBefore = r.claim.claim()
		}
	})

	override := &req.Policy.Override
	override.Disarm = MustDisarm(req, j.env.Within, place.Real, func() bool {
		if j.hasSeveral() { // which leave it as it is
			return false
		}
		isOwn, _ := j.roots[0].claim.claim()
		return isOwn || override.Owner != nil || len(override.Modes) > 0
	})
}

// DistrustsSource reports that root is copying from a machine which its user has not vouched for: by a pull, or through a confined key.
func DistrustsSource(req *request.Request, within string) bool {
	isPull := req.Source().IsFar() && !req.Policy.IsRsync() && !req.Write.TrustSource
	return (isPull || within != "") && fsx.CurrentUser().MayChown
}

// MustDisarm reports that such a machine's programs and devices would lie where other users
// can reach them. mayOpen says that the run could change the mode of dest, which is a real path.
func MustDisarm(req *request.Request, within, dest string, mayOpen func() bool) bool {
	switch {
	case !DistrustsSource(req, within):
		return false
	case within != "": // the key can open all that is inside
		return !operand.IsRootsAlone(filepath.Dir(within))
	}
	return !operand.IsRootsAlone(filepath.Dir(dest)) && (!operand.IsRootsAlone(dest) || mayOpen())
}
