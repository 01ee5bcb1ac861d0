package rsync

import (
	"cmp"
	"slices"

	"ringsync/internal/job"
	"ringsync/internal/plan"
)

// choosing is the flags about symlinks, owners and modes.
type choosing struct {
	disguise      plan.Disguise
	users, groups idMap
	numericIDs    bool
	privilege     plan.Privilege

	safeLinks, copyUnsafeLinks, copyDirLinks, keepDirLinks, omitImpliedDirs bool
}

func (c *command) choosingFlags() []flag {
	return slices.Concat(c.disguiseFlags(), c.symlinkFlags())
}

// checkChoosing refuses what contradicts.
func (c *command) checkChoosing() error {
	ch := &c.choosing
	var userErr, groupErr error
	ch.disguise.Owners, userErr = ch.users.resolve(false, ch.numericIDs)
	ch.disguise.Groups, groupErr = ch.groups.resolve(true, ch.numericIDs)
	return cmp.Or(userErr, groupErr)
}

// applyChoosing adds the flags to a job.
func (c *command) applyChoosing(t *transfer, spec *job.Spec, env *job.Env) error {
	ch, policy := &c.choosing, &spec.Policy
	policy.Disguise, policy.Privilege = ch.disguise, ch.privilege
	policy.SkipUnsafeLinks, policy.KeepDirLinks, policy.OmitImpliedDirs = ch.safeLinks, ch.keepDirLinks, ch.omitImpliedDirs
	if source, dest := t.rules.ForXattrs(c.deleteExcluded); source != nil {
		policy.XattrRules = plan.XattrRules{Source: source, Dest: dest}
	}
	if ch.privilege != plan.IfPrivileged {
		policy.Skip.Devices = !c.devices || ch.privilege == plan.Renounced
	}
	return nil
}
