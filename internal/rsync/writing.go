package rsync

import "ringsync/internal/job"

// writing is the flags about how files are written.
type writing struct {
	inPlace bool
}

func (c *command) writingFlags() []flag {
	w := &c.writing
	return []flag{
		under("Writing files:", toggle("inplace", "write into the old file, unless that has other names", &w.inPlace)),
	}
}

// checkWriting refuses what contradicts.
func (c *command) checkWriting() error { return nil }

// applyWriting adds the flags to a job.
func (c *command) applyWriting(t *transfer, spec *job.Spec, env *job.Env) error {
	spec.Policy.Existing.InPlace, spec.Publishing.CopyBackups = c.writing.inPlace, true
	return nil
}
