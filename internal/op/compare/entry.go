package compare

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// copyEntry is what the copy has at the name of something in the source.
type copyEntry struct {
	ref  fsx.Ref
	stat meta.Stat
}

// visit checks the copy of src, which belongs in dir.
func (c *comparer) visit(src sourceEntry, dir copyDir) {
	if c.visited.Store(true); c.pair.Tops != nil {
		top, _ := c.pair.Tops.Of(src.path())
		c.visitedIn.LoadOrStore(top.Name, true)
	}
	dst := &copyEntry{ref: fsx.At(dir.fd, c.pair.Counterpart(src.name()))}
	err := error(unix.ENOENT)
	if !dir.absent {
		dst.stat, err = dst.ref.Describe()
	}
	switch {
	case err == unix.ENOENT:
		c.add(missingFrom(&c.copies, c.pair.Counterpart(src.path())))
	case err != nil:
		c.fail("stat", c.pair.Dst(src.path()), err)
	case src.leadsToCopy():
		c.fail("check", c.spellSource(src.path()), errLeadsToCopy)
	case isOneEntry(src, dst):
		c.fail("check", c.pair.Dst(src.path()), errIsSource)
	default:
		if src.stat().ID == dst.stat.ID && dst.stat.IsFile() {
			c.sharedInodes.Add(1)
		}
		c.isRight = false
		detail := c.compareContent(src, dst)
		if detail == "" && c.opts.Strict {
			detail = c.compareMetadata(src, dst)
		}
		if detail != "" {
			c.differs(c.pair.Counterpart(src.path()), detail)
		} else if c.isRight && c.opts.settled != nil && !c.involvesOthers(src.stat(), &dst.stat) {
			c.opts.settled(src.path(), dst.stat.Size)
		}
	}
}

// involvesOthers reports a file that counts in a finding about several.
func (c *comparer) involvesOthers(src, dst *meta.Stat) bool {
	return src.ID == dst.ID || c.opts.Strict && (src.Links > 1 || dst.Links > 1)
}

// isOneEntry reports that a mount or a symlink shows one entry in both trees.
// Two hard links are two entries: either name keeps the file if the other goes.
func isOneEntry(src sourceEntry, dst *copyEntry) bool {
	if src.stat().ID != dst.stat.ID {
		return false
	}
	dstMounted, _ := dst.ref.IsMountPoint()
	return src.stat().Links <= 1 || dstMounted || src.isMountPoint()
}

// compareContent says what differs, or nothing.
func (c *comparer) compareContent(src sourceEntry, dst *copyEntry) string {
	switch st := src.stat(); {
	case st.Type() != dst.stat.Type():
		return fmt.Sprintf("a %s, not a %s", dst.stat.Type(), st.Type())
	case st.Type() == meta.Symlink:
		want, srcErr := src.linkTarget()
		got, dstErr := dst.ref.Readlink()
		if c.bothRead(src, srcErr, os.NewSyscallError("readlink", dstErr)) && want != got {
			return "link target"
		}
	case !st.IsFile():
		if st.Rdev != dst.stat.Rdev {
			return "device number"
		}
	case st.Size != dst.stat.Size && st.Blocks > 0: // files in /proc and /sys have no blocks, and misstate their size
		return fmt.Sprintf("%d bytes, not %d", dst.stat.Size, st.Size)
	default:
		defer c.hasher.forgetFile()
		defer c.opts.meter.Take(st.Size, src.path).Drop()
		awaitSum := src.startSum()
		got, size, dstErr := c.hasher.sum(c.ctx, dst.ref)
		want, srcErr := awaitSum()
		if !c.bothRead(src, srcErr, dstErr) {
			return ""
		}
		if want != got {
			return "content"
		}
		c.matched(size, c.hasher.reader.Data)
		c.isRight = true
		c.hasher.countFile(size)
	}
	return ""
}

// compareMetadata says what differs, or nothing.
func (c *comparer) compareMetadata(src sourceInode, dst *copyEntry) string {
	want, srcErr := src.xattrs()
	got, dstErr := dst.ref.Xattrs()
	if !c.bothRead(src, srcErr, os.NewSyscallError("read xattrs of", dstErr)) {
		return ""
	}
	st := src.stat()
	return (c.metadataDiff(src, dst.ref, st.Meta(want), dst.stat.Meta(got)) | meta.HardLinks.If(!c.links.agree(st, &dst.stat))).String()
}

func (c *comparer) bothRead(src sourceInode, srcErr, dstErr error) bool {
	if srcErr != nil {
		c.fail("read", c.spellSource(src.path()), srcErr)
	} else if dstErr != nil {
		c.fail("read", c.pair.Dst(src.path()), dstErr)
	}
	c.isRight = c.isRight && srcErr == nil && dstErr == nil
	return srcErr == nil && dstErr == nil
}
