package protocol

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/wire"
)

// shortSum is the size of the default hash. Only a task that names a longer one has the flag for the rest.
const shortSum = 16

// codeInode writes an inode as its difference from the one before, which is zero for the first.
// Of Blocks, only whether there are any is kept. An access time that is the mtime takes no room.
func codeInode(c *wire.Codec, inode *plan.Inode, before *meta.Stat) {
	st, restOfSum := &inode.Stat, bytes.TrimRight(inode.Sum[shortSum:], "\x00")
	var (
		alike = st.Mode == before.Mode && st.UID == before.UID && st.GID == before.GID &&
			st.Links == before.Links && st.ID.Dev == before.ID.Dev && st.Rdev == before.Rdev
		hasBlocks, ownCtime, ownAtime = st.Blocks > 0, st.Ctime != st.Mtime, st.Atime != st.Mtime
		xattrs, target, sum           = inode.Known&plan.Xattrs != 0, inode.Known&plan.LinkTarget != 0, inode.Known&plan.Sum != 0
		longSum                       = len(restOfSum) > 0 && sum
	)
	c.Flags(&alike, &hasBlocks, &ownCtime, &ownAtime, &xattrs, &target, &sum, &longSum)
	if !alike {
		wire.Number(c, &st.Mode)
		wire.Number(c, &st.UID)
		wire.Number(c, &st.GID)
		wire.Number(c, &st.Links)
		wire.Number(c, &st.ID.Dev)
		wire.Number(c, &st.Rdev)
	} else {
		st.Mode, st.UID, st.GID, st.Links, st.ID.Dev, st.Rdev = before.Mode, before.UID, before.GID, before.Links, before.ID.Dev, before.Rdev
	}
	wire.Offset(c, &st.ID.Ino, before.ID.Ino)
	wire.Number(c, &st.Size)
	codeTime(c, &st.Mtime, before.Mtime)
	codeTimeIf(c, ownCtime, &st.Ctime, before.Ctime, st.Mtime)
	codeTimeIf(c, ownAtime, &st.Atime, st.Mtime, st.Mtime)
	if xattrs {
		inode.Known |= plan.Xattrs
		codeXattrs(c, &inode.Xattrs)
	}
	if target {
		inode.Known |= plan.LinkTarget
		c.String(&inode.LinkTarget)
	}
	if sum {
		inode.Known |= plan.Sum
		c.Fixed(inode.Sum[:shortSum])
	}
	if longSum {
		c.Require(sum, "an entry has half a hash")
		length := uint8(len(restOfSum))
		wire.Number(c, &length)
		c.Require(shortSum+int(length) <= len(inode.Sum), "a hash is too long")
		c.Fixed(inode.Sum[shortSum:min(shortSum+int(length), len(inode.Sum))])
	}
	if c.IsReading() && hasBlocks {
		st.Blocks = 1
	}
	types := []meta.Type{meta.File, meta.Directory, meta.Symlink, meta.FIFO, meta.Socket, meta.CharDevice, meta.BlockDevice}
	c.Require(slices.Contains(types, st.Type()) && st.Mode == uint32(st.Type())|st.Mode&meta.Permissions, "an entry has no known type")
	c.Require(IsID(st.UID) && IsID(st.GID), "an entry has no owner")
}

// IsID is false for the number that makes chown leave a file to whoever made it, who may be root.
func IsID(id uint32) bool { return id != math.MaxUint32 }

func codeTime(c *wire.Codec, t *meta.Time, base meta.Time) {
	wire.Offset(c, &t.Sec, base.Sec)
	wire.Offset(c, &t.Nsec, base.Nsec)
	c.Require(t.Nsec >= 0 && t.Nsec < 1e9, "a time is out of range")
}

func codeTimeIf(c *wire.Codec, present bool, t *meta.Time, base, otherwise meta.Time) {
	if present {
		codeTime(c, t, base)
	} else {
		*t = otherwise
	}
}

func codeXattrs(c *wire.Codec, attrs *[]meta.Xattr) {
	last := ""
	wire.List(c, attrs, func(attr *meta.Xattr) {
		c.String(&attr.Name)
		c.String(&attr.Value)
		c.Require(attr.Name > last && !strings.Contains(attr.Name, "\x00"), "an attribute has a bad name")
		last = attr.Name
	})
	if c.IsReading() { // a peer may not plant a run's own notes
		*attrs = slices.DeleteFunc(*attrs, func(attr meta.Xattr) bool { return meta.IsBookkeeping(attr.Name) })
	}
}

// XattrBytes is about how much room an inode's attributes take in a message.
func XattrBytes(inode *plan.Inode) (size int) {
	for _, attr := range inode.Xattrs {
		size += len(attr.Name) + len(attr.Value)
	}
	return size
}
