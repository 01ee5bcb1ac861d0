package fsx

import (
	"bytes"
	"context"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// ReadDirContext is a ReadDir that stops with ctx's error once ctx has ended.
func ReadDirContext(ctx context.Context, fd int, buf []byte, visit func(Dirent)) error {
	for {
		n, err := unix.Getdents(fd, buf)
		if err == unix.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return err
		}
		for rest := buf[:n]; len(rest) > 0; {
			if err := ctx.Err(); err != nil {
				return err
			}
			record := rest[:binary.NativeEndian.Uint16(rest[direntLength:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[direntName:], []byte{0})
			if string(name) != "." && string(name) != ".." {
				visit(Dirent{Name: string(name), Order: uint32(binary.NativeEndian.Uint64(record)), Type: record[direntType]})
			}
		}
	}
}
