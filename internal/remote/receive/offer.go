package receive

import (
	"golang.org/x/sys/unix"

	"ringsync/internal/core/record"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
)

// Offer is the sender's, and how the source stands to this machine.
type Offer struct {
	*protocol.Offer
	// SameKernel says that the sender's inodes may be the destination's.
	SameKernel bool
	// Here is a path by which the source's directory can be read here too, if there is one.
	Here string
	// Ahead is by how much the sender's clock is, or a little less.
	Ahead plan.Instant
}

// locate tries the sender's own path, and then each at which a mount shows the same spot: one end may be in a container.
func locate(offer *protocol.Offer, confined bool) *Offer {
	o := &Offer{Offer: offer, SameKernel: offer.Kernel != 0 && offer.Kernel == fsx.KernelID()}
	if !o.SameKernel {
		o.Ahead = offer.Provenance.Clock - record.Clock()
	}
	if confined {
		return o
	}
	paths := fsx.ReadMounts().Showing(offer.Spot)
	if lacksProc := offer.Kernel == 0 || fsx.KernelID() == 0; o.SameKernel || lacksProc { // another machine's path could wake an automounter here, or wait for a dead server
		paths = append([]string{offer.Absolute}, paths...)
	}
	for _, path := range paths {
		if o.isAt(path) {
			o.Here, o.SameKernel = path, true
			break
		}
	}
	if o.Here != "" && o.Several != nil && !o.areAllHere() {
		o.Here = ""
	}
	return o
}

func (o *Offer) isAt(path string) bool {
	fd, err := fsx.Open(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_DIRECTORY, 0, true)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	st, err := fsx.FD(fd).Describe()
	return err == nil && st.ID == o.Lineage[0].ID && (o.SameKernel || fsx.IsByteMarked(fd, o.Sign))
}
