package compare

import (
	"ringsync/internal/content/digest"
	"ringsync/internal/model/meta"
	"ringsync/walk"
)

// sourceInode is something in the source. It is valid only during the call that
// receives it, and reads a fact only when asked.
type sourceInode interface {
	// path is relative to the root. Ask for an entry's only for a finding: in a deep tree it is long.
	path() string
	stat() *meta.Stat
	xattrs() ([]meta.Xattr, error)
	// isModeless reports that its filesystem has invented its mode.
	isModeless() bool
}

// sourceDir is a directory in the source.
type sourceDir interface {
	sourceInode
	coverage() walk.Coverage
	isSelected(name string) bool
	// isLeftOut reports a name that it has, and that is not selected. It may take a round trip.
	isLeftOut(name string) bool
	// rules returns the filter for its entries, or nil, given its parent's and its open copy.
	rules(outer walk.Filter, copyFD int) (walk.Filter, error)
}

// sourceEntry is anything in the source but a directory.
type sourceEntry interface {
	sourceInode
	name() string
	linkTarget() (string, error)
	// startSum lets another machine hash the source while this one hashes the copy.
	startSum() (wait func() (digest.Sum, error))
	// These two say no if they cannot tell.
	isMountPoint() bool
	leadsToCopy() bool
}
