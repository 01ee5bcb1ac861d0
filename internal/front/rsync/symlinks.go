package rsync

import (
	"os"

	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// This file is the flags that say which symlinks are followed, and which are passed over.

func (c *command) symlinkFlags() []flag {
	ch := &c.choosing
	return []flag{
		under("Symlinks:", on("safe-links", "pass over symlinks that lead out of the tree", &ch.safeLinks)),
		on("copy-unsafe-links", "copy what those point to", &ch.copyUnsafeLinks),
		on("k copy-dirlinks", "copy the directories that symlinks point to", &ch.copyDirLinks),
		on("K keep-dirlinks", "write through a symlink in DEST that leads to a directory in DEST", &ch.keepDirLinks),
		negatable("implied-dirs i-d", "with -R, copy the directories above each source too (the default)", func(on bool) { ch.omitImpliedDirs = !on }),
	}
}

// following returns the options of a walk that are about symlinks.
func (c *command) following() walk.Options {
	if c.copyLinks || !c.choosing.copyDirLinks && !c.choosing.copyUnsafeLinks {
		return walk.Options{FollowLinks: c.copyLinks}
	}
	return walk.Options{FollowLinks: true, FollowOnly: c.follows}
}

func (c *command) follows(path, target string, toDir bool) bool {
	return c.copyLinks || c.choosing.copyDirLinks && toDir || c.choosing.copyUnsafeLinks && plan.IsUnsafeLink(path, target)
}

// followsToDirectory reports an operand that is a symlink, and counts as a directory. path is its name in the transfer.
func (c *command) followsToDirectory(spelled, path string) bool {
	target, err := os.Readlink(spelled)
	return err == nil && c.follows(path, target, true) && operand.IsDirectory(spelled)
}

// skipped tells of an entry that was passed over. Only an unsafe symlink comes with its target.
func (o *output) skipped(a event.Action) {
	if a.LinkTarget == "" {
		o.remark(a, "nonreg", `skipping non-regular file "`, `"`)
	} else {
		o.remark(a, "name", `ignoring unsafe symlink "`, `" -> "`+o.escape(a.LinkTarget)+`"`)
	}
}
