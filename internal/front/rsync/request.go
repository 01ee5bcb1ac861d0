package rsync

import (
	"fmt"
	"math"
	"slices"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// A flag that means one field of the request sets that itself. This file is the
// rest of the translation: rsync's defaults, and the flags that depend on each other.

func newCommand() *command {
	c := &command{human: 1, sizes: plan.SizeRange{Max: math.MaxInt64}}
	c.req.Policy.Dialect, c.req.Policy.Delete.Force = plan.Rsync, true
	c.req.Write.Locking, c.req.Write.Guards = request.NoLock, request.NoGuards
	c.req.Copy.NoClone, c.req.Copy.NoRenames = true, true
	return c
}

func (c *command) translate() {
	policy, chosen := &c.req.Policy, &c.req.Select.Rsync
	chosen.Recursive, chosen.Dirs, chosen.Relative, chosen.Listed = c.recursive.on, c.dirs.on, c.relative.on, c.filesFrom != ""
	policy.Explain = c.needsChanges()
	policy.Compare = plan.Comparison{Method: c.method(), WholeSeconds: c.modifyWindow >= 0, Window: max(c.modifyWindow, 0)}
	policy.Skip.Symlinks, policy.Skip.Devices, policy.Skip.Specials = !c.links, !c.devices, !c.specials
	if c.sizes != (plan.SizeRange{Max: math.MaxInt64}) {
		policy.Skip.Sizes = &c.sizes
	}
	policy.Keep.OmitDirTimes = policy.Keep.OmitDirTimes || c.backsUpInPlace()
	policy.Keep.Omit = meta.Owner.If(!c.owner) | meta.Group.If(!c.group) | meta.Mode.If(!c.perms) | meta.Mtime.If(!c.times) |
		meta.ACL.If(!c.acls) | meta.Xattrs.If(!c.xattrs) | meta.HardLinks.If(!c.hardLinks)
	policy.Delete.When, policy.Delete.NotAfterErrors = c.deleteMoment(), !c.ignoreErrors
	if c.backup {
		c.req.Write.BackupDir, c.req.Write.BackupSuffix = request.Path(c.backupDir), *c.suffix
	}
	c.req.Copy.WholeFiles = c.req.Copy.WholeFiles && c.req.Login.Command != nil
	c.translateWriting()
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

// during is rsync's usual moment, and only orders the lines. Deleting then could leave a renamed file without a copy.
const during = plan.BeforeKeepingTimes

func (c *command) deleteMoment() plan.Moment {
	switch {
	case len(c.deleteWhen) > 0 && c.deleteWhen[0] != during:
		return c.deleteWhen[0]
	case c.deleting:
		return plan.After
	case c.force:
		return plan.WhenInTheWay
	}
	return plan.NotAtAll
}

// readLists puts into the request what the files of rules and of paths hold.
func (c *command) readLists(in *lines.Inputs) error {
	chosen := &c.req.Select.Rsync
	rules, err := c.readRules(in)
	if err != nil {
		return err
	}
	if chosen.Rules = rules.Lines(); !chosen.Listed {
		return nil
	}
	err = in.ReadList(c.filesFrom, chosen.NUL, func(entry string) error {
		chosen.Entries = append(chosen.Entries, entry)
		return nil
	})
	if chosen.Entries = slices.Clip(chosen.Entries); err != nil {
		return refusal{fmt.Errorf("--files-from %s: %w", text.Quote(c.filesFrom), err), exitUsage}
	}
	return nil
}

// readOperands parts them into sources and a destination, and each into a host and a path.
func (c *command) readOperands() (err error) {
	places := make([]request.Location, len(c.operands))
	last := max(len(places)-1, 1)
	for i, spelled := range c.operands {
		if places[i], err = c.locate(spelled, i < last); err != nil {
			return err
		}
	}
	c.req.Sources, c.req.Dests = places[:last], places[last:]
	source := c.req.Source()
	switch {
	case source.IsFar() && c.req.Dest().IsFar():
		return refuse(exitUsage, "the source and destination cannot both be remote")
	case slices.ContainsFunc(c.req.Sources, func(other request.Location) bool { return other.Host != source.Host }):
		return needsRsync("sources on several machines")
	case c.req.Select.Rsync.ListOnly:
		c.req.Dests = []request.Location{request.Local(".")} // which is never looked at
	}
	if !source.IsFar() && !c.req.Dest().IsFar() {
		return nil
	}
	return c.readLogin()
}
