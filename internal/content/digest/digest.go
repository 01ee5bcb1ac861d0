// Package digest hashes file content, with xxh3-128 unless another algorithm is chosen.
package digest

import (
	"cmp"
	"context"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

const (
	cachedReadSize = 128 << 10 // stays in the processor's cache until it is hashed
	deviceReadSize = 2 << 20
)

// Reader hashes whole files. It belongs to one goroutine, and its zero value
// is ready for use.
type Reader struct {
	// Hash may change between files.
	Hash Algorithm
	// OnRead, if set, is told of each piece that is read, or passed over as a hole.
	OnRead func(bytes int)
	// OnSkip, if set, is told instead of each hole that takes no time to hash.
	OnSkip func(bytes int64)
	// Data is how many bytes of the last file were read, which leaves out its holes.
	Data int64

	buf     []byte // mapped, for O_DIRECT's sake
	streams map[Algorithm]*Stream
}

// Close frees the reader's buffer.
func (r *Reader) Close() {
	if r.buf != nil {
		_ = unix.Munmap(r.buf)
	}
	r.buf = nil
}

// File hashes an open file from its start to its real end, whatever stat says, and
// returns its length. It reads holes only where they might hide data.
//
// With fromDevice it reads what is stored instead of what is cached: the
// cached pages are written out and dropped, and O_DIRECT is used if it can be.
func (r *Reader) File(ctx context.Context, fd int, fromDevice bool) (Sum, int64, error) {
	return r.hash(ctx, fd, fromDevice, -1)
}

// hash takes a short read that ends exactly at size for the end of the file.
func (r *Reader) hash(ctx context.Context, fd int, fromDevice bool, size int64) (Sum, int64, error) {
	if r.buf == nil {
		buf, err := fsx.MapMemory(deviceReadSize)
		if err != nil {
			return Sum{}, 0, err
		}
		r.buf = buf
	}
	buf, direct := r.buf[:cachedReadSize], false
	if fromDevice {
		if err := evict(fd); err != nil {
			return Sum{}, 0, err
		}
		buf, direct = r.buf, fsx.EnableDirect(fd) != 0
	}

	r.Data = 0
	stream := r.emptyStream()
	var holes holeMap
	for offset := int64(0); ; {
		if !holes.isRead && (fromDevice || offset >= cachedReadSize) { // most files end before that, and are spared the calls
			holes = readHoleMap(fd)
		}
		hole, length := holes.next(offset, len(buf))
		if err := cmp.Or(ctx.Err(), r.passOver(ctx, stream, hole)); err != nil {
			return Sum{}, 0, err
		}
		offset += hole
		n, err := unix.Pread(fd, buf[:length], offset)
		switch {
		case err == unix.EINTR:
		case err == unix.EINVAL && direct: // refused after all, or past an unaligned end
			direct = false
			if err := fsx.ClearDirect(fd); err != nil {
				return Sum{}, 0, os.NewSyscallError("fcntl", err)
			}
		case err != nil:
			return Sum{}, 0, os.NewSyscallError("read", err)
		default:
			_, _ = stream.Write(buf[:n])
			r.Data += int64(n)
			if r.OnRead != nil {
				r.OnRead(n)
			}
			if offset += int64(n); n == 0 || n < length && offset == size {
				return stream.Sum(), offset, nil
			}
		}
	}
}

// passOver hashes a hole, in steps if that takes time.
func (r *Reader) passOver(ctx context.Context, stream *Stream, hole int64) error {
	step := int64(deviceReadSize)
	if stream.skipsZeros {
		step = math.MaxInt
	}
	for ; hole > 0; hole -= step {
		if err := stream.WriteZeros(ctx, min(hole, step)); err != nil {
			return err
		}
		if stream.skipsZeros && r.OnSkip != nil {
			r.OnSkip(hole)
		} else if r.OnRead != nil {
			r.OnRead(int(min(hole, step)))
		}
	}
	return nil
}

func (r *Reader) emptyStream() *Stream {
	if r.streams == nil {
		r.streams = map[Algorithm]*Stream{}
	}
	stream := r.streams[r.Hash]
	if stream == nil {
		stream = NewStream(r.Hash)
		r.streams[r.Hash] = stream
	}
	stream.Reset()
	return stream
}

func evict(fd int) error {
	err := fsx.Retry(func() error { return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT) })
	if err != nil && err != unix.ENOSYS {
		return os.NewSyscallError("sync_file_range", err)
	}
	return os.NewSyscallError("fadvise", unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED))
}

// Named opens the regular file that ref names and hashes it as File does.
func (r *Reader) Named(ctx context.Context, ref fsx.Ref, fromDevice bool) (Sum, int64, error) {
	fd, st, err := fsx.OpenContent(ref.FD, ref.Name, ref.Follow)
	if err != nil {
		return Sum{}, 0, os.NewSyscallError("open", err)
	}
	defer fsx.Close(fd)
	described := fsx.Portable(&st)
	return r.Sized(ctx, fd, &described, fromDevice)
}

// Sized is File for a caller that has just looked at the file, which spares a read.
func (r *Reader) Sized(ctx context.Context, fd int, st *meta.Stat, fromDevice bool) (Sum, int64, error) {
	if st.Blocks == 0 { // as in /sys, where the size means nothing
		return r.File(ctx, fd, fromDevice)
	}
	return r.hash(ctx, fd, fromDevice, st.Size)
}
