package protocol

import (
	"strings"

	"ringsync/internal/remote/wire"
)

// A window is how much the sender may have sent that the receiver has not dealt with.
// It may start a message of any length while it has some of the window left.
const (
	ListingWindow = 512 << 10
	ContentWindow = 16 << 20
	// overhead is added to the length of each message, so that a window bounds their number too.
	overhead = 128
)

// Limits that a peer is held to.
const (
	MaxName  = 1024 // bytes; FAT and NTFS allow 255 characters
	MaxDepth = 4096
	// MaxHeld is the most bytes of names and paths that one end keeps for the other, for one purpose.
	MaxHeld = 512 << 20
	// MaxOpen is the most directories that are being listed, and the most files that are being sent.
	MaxOpen = 256
	// MaxRequests is the most that are waiting for their replies.
	MaxRequests = 1 << 16
	MaxOwners   = 1 << 16
	// MaxXattrBytes is the most that one entry's attributes may hold together.
	MaxXattrBytes = wire.MaxMessage / 2
)

// HeldFor is what a name counts towards MaxHeld.
func HeldFor(name string) int { return len(name) + 32 }

// IsName reports one component of a path, which leads to an entry of its directory and nowhere else.
func IsName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxName && !strings.ContainsAny(name, "/\x00")
}

// IsPath reports "." or names with slashes between them.
func IsPath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if !IsName(name) {
			return path == "."
		}
	}
	return true
}

func codeName(c *wire.Codec, name *string) {
	c.String(name)
	c.Require(!c.IsReading() || IsName(*name), "a name is not a single component of a path")
}

func codeNames(c *wire.Codec, names *[]string) {
	wire.List(c, names, func(name *string) { codeName(c, name) })
}

func codePath(c *wire.Codec, path *string) {
	c.String(path)
	c.Require(!c.IsReading() || IsPath(*path), "a path is not plainly below the root")
}

// Chunks cuts a list of strings into parts that each fit a message. There is always at least one.
func Chunks(all []string) (chunks [][]string) {
	const mostItems, mostBytes = 4096, 128 << 10
	start, bytes := 0, 0
	for i, one := range all {
		if bytes += len(one); i > start && (i-start == mostItems || bytes > mostBytes) {
			chunks, start, bytes = append(chunks, all[start:i]), i, len(one)
		}
	}
	return append(chunks, all[start:])
}
