package stage

import (
	"context"
	"io"

	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// This file copies an entry of the destination itself, where it cannot be linked.

// DuplicateFile puts a copy of old, with its metadata, at a name on v. adjust,
// unless it is nil, sees the copy before it takes the name.
func (s *Stager) DuplicateFile(ctx context.Context, old, to fsx.Ref, v *volume.Volume, flushes bool, adjust func(fsx.Ref) error) error {
	out, err := s.Create(v, to.FD, 0o600, 0o600)
	if err != nil {
		return err
	}
	defer s.Discard(&out)
	src, st, err := fsx.OpenContent(old.FD, old.Name, false)
	if err != nil {
		return err
	}
	defer fsx.Close(src)
	want, err := fsx.FD(src).Meta()
	if err != nil {
		return err
	}

	if err := s.CopyContent(ctx, fsx.File(src), fsx.File(out.FD), st.Size); err != nil {
		return err
	}
	err = out.PushOut()
	if err == nil {
		err = s.CopyMetadata(fsx.FD(out.FD), want)
	}
	if err == nil && adjust != nil {
		err = adjust(fsx.FD(out.FD))
	}
	if err == nil && flushes {
		err = s.Flush(&out, to.FD)
	}
	if err != nil {
		return err
	}
	return s.PutInPlace(&out, to)
}

// CopyWhole is CopyContent for an open file of any length.
func (s *Stager) CopyWhole(ctx context.Context, from, to int) error {
	st, err := fsx.FD(from).Stat()
	if err != nil {
		return err
	}
	return s.CopyContent(ctx, fsx.File(from), fsx.File(to), st.Size)
}

// CopyContent copies the first size bytes, and keeps their holes.
func (s *Stager) CopyContent(ctx context.Context, from, to fsx.File, size int64) error {
	const piece = 1 << 20 // between looks at whether the run has stopped
	if s.clones && fsx.Clone(int(to), int(from)) == nil {
		return nil
	}
	for _, data := range fsx.DataExtents[fsx.Extent](int(from), size, 0) {
		for at, end := data.Offset, data.Offset+data.Length; at < end; at += piece {
			if err := ctx.Err(); err != nil {
				return err
			}
			length := min(piece, end-at)
			if _, err := io.CopyN(io.NewOffsetWriter(to, at), io.NewSectionReader(from, at, length), length); err != nil {
				return err
			}
		}
	}
	return to.Truncate(size)
}

// DuplicateSpecial is DuplicateFile for a symlink, FIFO, socket or device.
func (s *Stager) DuplicateSpecial(old fsx.Ref, st *meta.Stat, to fsx.Ref) error {
	like := plan.Inode{Stat: *st}
	want, err := old.Meta()
	if err == nil && st.Type() == meta.Symlink {
		like.LinkTarget, err = old.Readlink()
	}
	if err != nil {
		return err
	}
	return s.replace(to, func(temp fsx.Ref) error {
		if err := s.Disk.MakeSpecial(temp, &like); err != nil {
			return err
		}
		return s.CopyMetadata(temp, want)
	})
}

// CopyMetadata keeps what it can, and says nothing of the rest.
func (s *Stager) CopyMetadata(to fsx.Ref, want meta.Meta) error {
	have, err := to.Meta()
	if err == nil {
		_, err = s.Disk.SetMetadata(to, want, have, true)
	}
	return err
}
