package rsync

import "ringsync/internal/job"

// reaching is the flags about other machines, and time limits.
type reaching struct{}

func (c *command) reachingFlags() []flag { return nil }

// checkReaching refuses what contradicts.
func (c *command) checkReaching() error { return nil }

// applyReaching adds the flags to a job.
func (c *command) applyReaching(t *transfer, spec *job.Spec, env *job.Env) error { return nil }
