// Package disk is the few operations that change a destination. [Real] makes them, and
// [Dry] is the dry run. The rest of dest has no other way to write, and a test holds it to that.
//
// Content needs no operation here: it goes through a descriptor from OpenToWrite.
package disk

import (
	"context"
	"errors"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// Disk changes files. Its errors are bare errnos, except those of MakeSpecial and SetMetadata.
type Disk interface {
	// These three give the caller an inode to go on with, or else ErrDry.
	OpenToWrite(at fsx.Ref, flags int, mode uint32) (fd int, err error)
	MakeDir(at fsx.Ref, mode uint32) error
	MakeSpecial(at fsx.Ref, like *plan.Inode) error

	Link(from, to fsx.Ref) error
	Rename(from, to fsx.Ref, replace bool) error
	// Exchange swaps two entries in one step.
	Exchange(a, b fsx.Ref) error
	Remove(at fsx.Ref, isDir bool) error
	// RemoveTree removes a directory with all that it holds. It enters no mount.
	RemoveTree(ctx context.Context, at fsx.Ref) error

	SetMode(at fsx.Ref, mode uint32) error
	Redate(at fsx.Ref, atime, mtime meta.Time) error
	// SetMetadata is metadata.Apply.
	SetMetadata(at fsx.Ref, want, have meta.Meta, keepsStat bool) (lost meta.Aspects, err error)
	// Probe is metadata.Probe.
	Probe(scratch fsx.Ref, traits *plan.Traits) (owner uint32, err error)

	// Pretends is for what a run reports, and for sparing it work. No write needs to ask.
	Pretends() bool
}

// ErrDry says that an inode would have been made, and is not there to be used.
var ErrDry = errors.New("not made in a dry run")

// UnlessDry drops ErrDry, for a caller that has no more use for the inode.
func UnlessDry(err error) error {
	if errors.Is(err, ErrDry) {
		return nil
	}
	return err
}

// Dry returns a Disk that changes nothing, and reports success.
func Dry() Disk { return dry{} }

type dry struct{}

func (dry) OpenToWrite(fsx.Ref, int, uint32) (int, error) { return -1, ErrDry }
func (dry) MakeDir(fsx.Ref, uint32) error                 { return ErrDry }
func (dry) MakeSpecial(fsx.Ref, *plan.Inode) error        { return ErrDry }
func (dry) Link(_, _ fsx.Ref) error                       { return nil }
func (dry) Rename(_, _ fsx.Ref, _ bool) error             { return nil }
func (dry) Exchange(_, _ fsx.Ref) error                   { return nil }
func (dry) Remove(fsx.Ref, bool) error                    { return nil }
func (dry) RemoveTree(context.Context, fsx.Ref) error     { return nil }
func (dry) SetMode(fsx.Ref, uint32) error                 { return nil }
func (dry) Redate(_ fsx.Ref, _, _ meta.Time) error        { return nil }
func (dry) Probe(fsx.Ref, *plan.Traits) (uint32, error)   { return 0, ErrDry }
func (dry) Pretends() bool                                { return true }

func (dry) SetMetadata(_ fsx.Ref, _, _ meta.Meta, _ bool) (meta.Aspects, error) { return 0, nil }
