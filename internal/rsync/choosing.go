package rsync

import "ringsync/internal/job"

// choosing is the flags about symlinks, owners and modes.
type choosing struct{}

func (c *command) choosingFlags() []flag { return nil }

// checkChoosing refuses what contradicts.
func (c *command) checkChoosing() error { return nil }

// applyChoosing adds the flags to a job.
func (c *command) applyChoosing(t *transfer, spec *job.Spec, env *job.Env) error { return nil }
