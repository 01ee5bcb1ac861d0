package engine

import (
	"iter"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// chunks cuts the job's ranges into pieces of at most size bytes, and yields
// the offset and length of each.
func (j *Job) chunks(size int) iter.Seq2[int64, int] {
	return func(yield func(int64, int) bool) {
		for _, r := range j.Ranges {
			for done := int64(0); done < r.Length; done += int64(size) {
				if !yield(r.Offset+done, int(min(r.Length-done, int64(size)))) {
					return
				}
			}
		}
	}
}

// begin comes before the first write. It refuses an alignment that chunks of
// this size would break.
func (j *Job) begin(chunk int) error {
	if j.Align != 0 && chunk%j.Align != 0 {
		return os.NewSyscallError("read", unix.EINVAL)
	}
	if reserve := j.Reserve; reserve != nil {
		j.Reserve = nil // the job may be handed to another engine
		return reserve()
	}
	return nil
}

func (j *Job) size() (bytes int64) {
	for _, r := range j.Ranges {
		bytes += r.Length
	}
	return bytes
}

// padded rounds a length up to whole blocks, which is all that O_DIRECT moves.
func (j *Job) padded(length int) int {
	if j.Align == 0 {
		return length
	}
	return (length + j.Align - 1) / j.Align * j.Align
}

// trimPadding cuts off what the last, padded write put past the end.
func (j *Job) trimPadding() error {
	if j.Align == 0 || len(j.Ranges) == 0 {
		return nil
	}
	last := j.Ranges[len(j.Ranges)-1]
	if last.Length%int64(j.Align) == 0 {
		return nil
	}
	for {
		if err := unix.Ftruncate(j.Dst, last.Offset+last.Length); err != unix.EINTR {
			return os.NewSyscallError("write", err)
		}
	}
}

func (j *Job) observe(data []byte) error {
	if j.Sink == nil {
		return nil
	}
	_, err := j.Sink.Write(data)
	return err
}

func (j *Job) wrote(offset int64, length int) error {
	if j.Written == nil {
		return nil
	}
	return j.Written(Range{offset, int64(length)})
}

// filesystemOf also fills in device, if the job's author did not know it.
func filesystemOf(known fsx.Kinds, fd int, device *uint64) fsx.Filesystem {
	if *device == 0 {
		st, err := fsx.FD(fd).Stat()
		if err != nil {
			return 0 // the copy will report it
		}
		*device = st.Dev
	}
	return known.Of(fd, *device)
}
