package rsync

import (
	"cmp"
	"math"
	"os"

	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
)

// describe is the translation: rsync's defaults and flags, in the terms of a request.
func (c *command) describe(t *transfer, rules *filter.Rules) (req request.Request, env job.Trees, err error) {
	pair := operand.Pair{DstDir: t.dest, SrcName: t.only, DstName: t.onlyAs, Renames: t.only != ""}
	pair.SrcDir, env.Select = t.selection(c)
	env.Pair = pair
	makesPath := c.mkpath && t.missing > 0
	req = request.Request{
		Sources: []request.Location{request.Local(pair.SrcDir)}, Dests: []request.Location{request.Local(t.dest)},
		Policy: c.policy(t), Move: request.Moving{AfterSync: c.writing.removeSources},
		Copy: request.Copying{BytesPerSecond: c.bytesPerSecond, MakeHoles: c.sparse, NoClone: true},
		Write: request.Writing{
			LinkDests: asPaths(c.linkDests), MakeParents: makesPath, Root: request.Root{From: request.Path(t.top), IsForeign: t.top == "", CountsAsOld: makesPath},
			DryRun: c.dryRun, Flush: c.fsync, Locking: request.NoLock, Guards: request.NoGuards,
		},
	}
	if c.backup {
		req.Write.BackupDir, req.Write.BackupSuffix = request.Path(c.backupDir), *c.suffix
	}
	if c.deleting || c.force {
		env.Spare, err = rules.ForDest(t.dest, c.deleteExcluded)
	}
	c.applyChoosing(t, &req)
	err = cmp.Or(err, c.applyWriting(t, &req))
	return req, env, err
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

func asPaths(names []string) (paths []request.Path) {
	for _, name := range names {
		paths = append(paths, request.Path(name))
	}
	return paths
}
