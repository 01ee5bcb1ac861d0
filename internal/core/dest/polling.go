package dest

import "ringsync/internal/sys/fsx"

// OpenScratch makes a file without a name on the destination's filesystem, even
// if the root does not exist yet. It goes when the caller closes it.
func (t *Tree) OpenScratch() (int, error) {
	return fsx.OpenScratch(fsx.ProcPath(t.places.Root.Place.Base))
}
