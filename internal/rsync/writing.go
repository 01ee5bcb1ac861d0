package rsync

import "ringsync/internal/job"

// writing is the flags about how files are written.
type writing struct{}

func (c *command) writingFlags() []flag { return nil }

// checkWriting refuses what contradicts.
func (c *command) checkWriting() error { return nil }

// applyWriting adds the flags to a job.
func (c *command) applyWriting(t *transfer, spec *job.Spec, env *job.Env) error { return nil }
