package dest

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// NoteModeless says that the directory's source lies on a filesystem which stores no modes. It comes before its plan.
func (d *Dir) NoteModeless() {
	if d.ofModeless = !d.tree.policy.IsRsync(); d.ofModeless {
		d.newMode = d.found.Meta().NewMode(d.tree.peekUmask())
	}
}

// IsOfModeless reports that the modes of the source's entries are invented.
func (d *Dir) IsOfModeless() bool { return d.ofModeless }

// whoReads returns who may read the copy of src in d. It leaves out the directories that an earlier call has covered.
func (d *Dir) whoReads(src *plan.Inode) meta.Audience {
	who := meta.Audience{}.Reading(plan.Wanted(d.tree.policy, &plan.Facts{Source: src}))
	for ; d != nil && !d.isCovered.Swap(true); d = d.parent {
		if d.hasPlan && !d.foreign {
			who = who.Reading(d.want)
		} else {
			who = who.Reading(d.found.Meta())
		}
	}
	return who
}
