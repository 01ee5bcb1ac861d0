package rsync

import (
	"cmp"
	"slices"

	"ringsync/internal/model/plan"
	"ringsync/internal/request"
)

// choosing is the flags about which entries are copied, symlinks, owners and modes.
type choosing struct {
	disguise      plan.Disguise
	users, groups idMap
	numericIDs    bool
	privilege     plan.Privilege

	safeLinks, copyUnsafeLinks, copyDirLinks, keepDirLinks, omitImpliedDirs bool
	pruneEmptyDirs, cvsExclude, atimes                                      bool
}

func (c *command) choosingFlags() []flag {
	ch := &c.choosing
	return slices.Concat([]flag{
		under("Leaving out:", toggle("m prune-empty-dirs", "leave out directories with no file below them", &ch.pruneEmptyDirs)),
		on("C cvs-exclude", "leave out what CVS would ignore", &ch.cvsExclude),
		under("Access times:", toggle("U atimes", "keep those of all but directories", &ch.atimes)),
		negatable("open-noatime", "leave those of the sources alone, as is always done", func(bool) {}),
	}, c.disguiseFlags(), c.symlinkFlags())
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
func (c *command) applyChoosing(t *transfer, req *request.Request) {
	ch, policy := &c.choosing, &req.Policy
	policy.Disguise, policy.Privilege, policy.Atimes = ch.disguise, ch.privilege, ch.atimes
	policy.SkipUnsafeLinks, policy.KeepDirLinks, policy.OmitImpliedDirs = ch.safeLinks, ch.keepDirLinks, ch.omitImpliedDirs
	if source, dest := t.rules.ForXattrs(c.deleteExcluded); source != nil {
		policy.XattrRules = plan.XattrRules{Source: source, Dest: dest}
	}
	if ch.privilege != plan.IfPrivileged {
		policy.Skip.Devices = !c.devices || ch.privilege == plan.Renounced
	}
}
