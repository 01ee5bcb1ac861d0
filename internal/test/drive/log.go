package drive

import (
	"bytes"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// kind is what the kernel asked of the drive.
type kind int64

const (
	writeData kind = iota
	writeZeros
	flush
)

// header starts a request in the log. For writeData, the bytes follow it.
type header struct {
	Kind           kind
	Offset, Length int64
}

type request struct {
	header
	data []byte
	end  Moment
}

func newWrite(offset int64, data []byte) request {
	if bytes.Count(data, []byte{0}) == len(data) {
		return request{header: header{writeZeros, offset, int64(len(data))}}
	}
	return request{header: header{writeData, offset, int64(len(data))}, data: data}
}

func (r request) encode() []byte {
	encoded, _ := binary.Append(nil, binary.LittleEndian, r.header) // a header has a fixed size
	return append(encoded, r.data...)
}

// decodeLog leaves out a last request that is still being written.
func decodeLog(log []byte) (requests []request) {
	for at := 0; ; {
		var r request
		n, err := binary.Decode(log[at:], binary.LittleEndian, &r.header)
		if at += n; err != nil || r.Kind == writeData && int64(len(log)-at) < r.Length {
			return requests
		}
		if r.Kind == writeData {
			r.data = log[at:][:r.Length]
		}
		at += len(r.data)
		r.end = Moment(at)
		requests = append(requests, r)
	}
}

func (r request) applyTo(image *os.File) (err error) {
	switch r.Kind {
	case writeData:
		_, err = image.WriteAt(r.data, r.Offset)
	case writeZeros:
		err = unix.Fallocate(int(image.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, r.Offset, r.Length)
	}
	return err
}
