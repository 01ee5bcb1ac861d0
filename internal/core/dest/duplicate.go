package dest

import (
	"context"
	"io"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/sys/fsx"
)

// This file copies an entry of the destination itself, where it cannot be linked.

// duplicateFile puts a copy of old, with its metadata, at a name on fs. adjust
// sees the copy before it takes the name.
func (t *Tree) duplicateFile(old, to fsx.Ref, fs *filesystem, flush bool, adjust func(fsx.Ref) error) error {
	src, st, err := fsx.OpenContent(old.FD, old.Name, false)
	if err != nil {
		return err
	}
	defer fsx.Close(src)
	want, err := fsx.FD(src).Meta()
	if err != nil {
		return err
	}
	out, err := t.stageIn(fs, to.FD, 0o600, 0o600)
	if err != nil {
		return err
	}
	defer out.discard()

	if err := t.copyContent(t.log.Context(), fsx.File(src), fsx.File(out.fd), st.Size); err != nil {
		return err
	}
	if flush {
		err = fsx.Fsync(out.fd)
	} else {
		err = out.pushOut()
	}
	if err == nil {
		err = t.copyMetadata(fsx.FD(out.fd), want)
	}
	if err == nil {
		err = adjust(fsx.FD(out.fd))
	}
	if err != nil {
		return err
	}
	return t.putInPlace(&out, to)
}

// copyWhole is copyContent for an open file of any length.
func (t *Tree) copyWhole(ctx context.Context, from, to int) error {
	st, err := fsx.FD(from).Stat()
	if err != nil {
		return err
	}
	return t.copyContent(ctx, fsx.File(from), fsx.File(to), st.Size)
}

func (t *Tree) copyContent(ctx context.Context, from, to fsx.File, size int64) error {
	const piece = 1 << 20 // between looks at whether the run has stopped
	if t.cfg.Clone && fsx.Clone(int(to), int(from)) == nil {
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

func (t *Tree) duplicateSpecial(old fsx.Ref, st *meta.Stat, to fsx.Ref) error {
	like := plan.Inode{Stat: *st}
	want, err := old.Meta()
	if err == nil && st.Type() == meta.Symlink {
		like.LinkTarget, err = old.Readlink()
	}
	if err != nil {
		return err
	}
	temp := t.temps.name(to.FD)
	defer func() { _ = temp.Unlink(false) }()
	if err := createSpecial(temp, &like); err != nil {
		return err
	}
	if err := t.copyMetadata(temp, want); err != nil {
		return err
	}
	return temp.RenameTo(to, true)
}

// copyMetadata keeps what it can, and says nothing of the rest.
func (t *Tree) copyMetadata(to fsx.Ref, want meta.Meta) error {
	have, err := to.Meta()
	if err == nil {
		_, err = applyMetadata(to, t.policy.User, want, have)
	}
	return err
}
