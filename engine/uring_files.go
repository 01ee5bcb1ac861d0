package engine

import "ringsync/internal/sys/ring"

const noSlot = -1

// fileTable lends each job two neighbouring slots of the ring's fixed files.
// Where it has none to lend, the job uses its descriptors.
type fileTable struct {
	ring *ring.Ring
	free []int
}

func newFileTable(r *ring.Ring, opts Options) *fileTable {
	table, jobs := &fileTable{ring: r}, opts.Depth+1
	if opts.uses(FixedFiles) && r.RegisterFiles(2*jobs) == nil {
		for job := range jobs {
			table.free = append(table.free, 2*job)
		}
	}
	return table
}

func (t *fileTable) take(job *Job) int {
	last := len(t.free) - 1
	if last < 0 || job.Src < 0 || job.Dst < 0 {
		return noSlot
	}
	slot := t.free[last]
	if t.ring.SetFiles(slot, int32(job.Src), int32(job.Dst)) != nil {
		_ = t.ring.SetFiles(slot, -1, -1)
		return noSlot
	}
	t.free = t.free[:last]
	return slot
}

// give empties the slots, which would otherwise keep the files open past Done.
func (t *fileTable) give(slot int) error {
	if slot == noSlot {
		return nil
	}
	t.free = append(t.free, slot)
	return t.ring.SetFiles(slot, -1, -1)
}
