package rsync

import (
	"cmp"
	"math"
	"os"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
)

// describe is the translation: rsync's defaults and flags, in the terms of a job.
func (c *command) describe(t *transfer, rules *filter.Rules) (spec job.Spec, env job.Env, err error) {
	pair := operand.Pair{DstDir: t.dest, SrcName: t.only, DstName: t.onlyAs, Renames: t.only != ""}
	pair.SrcDir, env.Select = t.selection(c)
	makesPath := c.mkpath && t.missing > 0
	spec = job.Spec{
		Paths:   preflight.Paths{Pair: pair, Snapshots: c.linkDests, MakeParents: makesPath},
		Root:    job.Root{From: t.top, IsForeign: t.top == "", CountsAsOld: makesPath},
		Policy:  c.policy(t),
		Copying: job.Copying{BytesPerSecond: c.bytesPerSecond, MakeHoles: c.sparse},
		DryRun:  c.dryRun, Flush: c.fsync, Locking: job.Shared, Guards: job.NoGuards,
	}
	if c.backup {
		spec.Paths.BackupDir, spec.BackupSuffix = c.backupDir, *c.suffix
	}
	if c.deleting || c.force {
		env.Spare, err = rules.ForDest(t.dest, c.deleteExcluded)
	}
	c.applyChoosing(t, &spec)
	err = cmp.Or(err, c.applyWriting(t, &spec))
	return spec, env, err
}

func (c *command) policy(t *transfer) plan.Policy {
	policy := plan.Policy{
		Compare:  plan.Comparison{Method: c.method(), WholeSeconds: c.modifyWindow >= 0, Window: c.modifyWindow},
		Existing: plan.Existing{KeepNewer: c.update},
		Skip: plan.Skipping{
			New: c.existing, Existing: c.ignoreExisting,
			Symlinks: !c.links, Devices: !c.devices || os.Geteuid() != 0, Specials: !c.specials,
		},
		Keep: plan.Keeping{
			Omit: meta.Owner.If(!c.owner) | meta.Group.If(!c.group) | meta.Mode.If(!c.perms) | meta.Mtime.If(!c.times) |
				meta.ACL.If(!c.acls) | meta.Xattrs.If(!c.xattrs) | meta.HardLinks.If(!c.hardLinks),
			OmitDirTimes: c.omitDirTimes || c.backsUpInPlace(), OmitLinkTimes: c.omitLinkTimes,
			Executability: c.executability,
		},
		Dialect: plan.Rsync,
		Delete:  c.deletion(t),
		Explain: c.needsChanges(),
	}
	if c.sizes != (plan.SizeRange{Max: math.MaxInt64}) {
		policy.Skip.Sizes = &c.sizes
	}
	return policy
}

func (c *command) method() plan.Method {
	switch {
	case c.checksum:
		return plan.ByContent
	case c.sizeOnly:
		return plan.BySize
	case c.ignoreTimes:
		return plan.Never
	}
	return plan.BySizeAndTime
}

func (c *command) deletion(t *transfer) plan.Deletion {
	d := plan.Deletion{Force: true, NotAfterErrors: !c.ignoreErrors, AfterError: t.unreachable}
	switch {
	case len(c.deleteWhen) > 0:
		d.When = c.deleteWhen[0]
	case c.deleting:
		d.When = plan.BeforeKeepingTimes
	case c.force:
		d.When = plan.WhenInTheWay
	}
	if c.maxDelete != nil {
		d.Max, d.Limited = *c.maxDelete, true
	}
	return d
}
