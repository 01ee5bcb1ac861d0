package rsync

import (
	"math"
	"os"

	"ringsync/internal/filter"
	"ringsync/internal/meta"
	"ringsync/internal/mirror"
)

// options is the translation: rsync's defaults and flags, in mirror's terms.
func (c *command) options(t *transfer, rules *filter.Rules) (opts mirror.Options, err error) {
	opts = mirror.Options{
		Dest: t.dest, Layout: &t.layout,
		Copying: mirror.Copying{BytesPerSecond: c.bytesPerSecond, MakeHoles: c.sparse, AcceptChanges: true},
		Comparing: mirror.Comparing{
			Checksum: c.checksum, SizeOnly: c.sizeOnly && !c.checksum, IgnoreTimes: c.ignoreTimes && !c.checksum && !c.sizeOnly,
			WholeSeconds: c.modifyWindow >= 0, Window: c.modifyWindow,
			Update: c.update, KeepJoined: true, KeepContent: true, SkipNew: c.existing, SkipExisting: c.ignoreExisting,
			SkipSymlinks: !c.links, SkipDevices: !c.devices || os.Geteuid() != 0, SkipSpecials: !c.specials,
		},
		Keeping: mirror.Keeping{
			Omit: meta.Owner.If(!c.owner) | meta.Group.If(!c.group) | meta.Mode.If(!c.perms) | meta.Mtime.If(!c.times) |
				meta.ACL.If(!c.acls) | meta.Xattrs.If(!c.xattrs) | meta.HardLinks.If(!c.hardLinks),
			OmitDirTimes: c.omitDirTimes || c.backsUpInPlace(), OmitLinkTimes: c.omitLinkTimes,
			Executability: c.executability, Exact: true,
		},
		Proof:     mirror.Proof{Fsync: c.fsync},
		LinkDests: c.linkDests, LinkEagerly: true,
		MakePath: c.mkpath && t.missing > 0, NoLock: true, DryRun: c.dryRun,
	}
	opts.Source, opts.Select = t.selection(c)
	if c.sizes != (mirror.SizeRange{Max: math.MaxInt64}) {
		opts.Sizes = &c.sizes
	}
	if c.backup {
		opts.BackupDir, opts.BackupSuffix = c.backupDir, *c.suffix
	}
	if c.deleting || c.force {
		opts.Delete = c.deletion(t)
		opts.Delete.Spare, err = rules.ForDest(t.dest, c.deleteExcluded)
	}
	return opts, err
}

func (c *command) deletion(t *transfer) *mirror.Deletion {
	d := &mirror.Deletion{When: mirror.During, Force: true, NotAfterErrors: !c.ignoreErrors, AfterError: t.unreachable, UpToMax: true}
	if !c.deleting {
		d.When = mirror.Obstacles
	} else if len(c.deleteWhen) > 0 {
		d.When = c.deleteWhen[0]
	}
	if c.maxDelete != nil {
		d.Max, d.Limited = *c.maxDelete, true
	}
	return d
}
