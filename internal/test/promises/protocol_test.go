package promises

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// The files in firstProtocol were written by the first release that syncs over SSH, with
//
//	go test ./internal/test/promises -run FirstProtocol -record
//
// They are never written again.
const firstProtocol = "testdata/protocol1/"

var record = flag.Bool("record", false, "write the files in "+firstProtocol+", which must not exist")

// recording returns a file of firstProtocol, which with -record it first creates.
func recording(t *testing.T, name string, produce func() []byte) []byte {
	path := firstProtocol + name
	if *record {
		data := produce()
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		testenv.Check(t, err)
		_, err = file.Write(data)
		testenv.Check(t, errors.Join(err, file.Close()))
	}
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	return data
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// readerOf returns a link on which the frames arrive.
func readerOf(t *testing.T, frames []byte) protocol.Conn {
	link := wire.New(bytes.NewReader(frames), unclosed{io.Discard}, wire.Options{})
	t.Cleanup(link.Close)
	return protocol.Conn{Link: link}
}

// encodeAll returns each message's kind and body, as this release sends them.
func encodeAll(t *testing.T, samples []sample) (all [][]byte) {
	var frames bytes.Buffer
	out := protocol.Conn{Link: wire.New(bytes.NewReader(nil), unclosed{&frames}, wire.Options{})}
	defer out.Link.Close()
	for _, s := range samples {
		out.Send(s.message)
	}
	out.Link.Finish()
	in := readerOf(t, frames.Bytes())
	for range samples {
		kind, body, err := in.Link.Receive()
		testenv.Check(t, err)
		all = append(all, append([]byte{kind}, body...))
	}
	return all
}

func TestFirstProtocolsMessagesKeepTheirMeaning(t *testing.T) {
	samples := firstMessages()
	now := encodeAll(t, samples)
	lines := recording(t, "messages.txt", func() (lines []byte) {
		for i, s := range samples {
			lines = fmt.Appendf(lines, "%s %x\n", s.name, now[i])
		}
		return lines
	})
	pinned := map[string][]byte{}
	for line := range strings.Lines(string(lines)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		var err error
		pinned[name], err = hex.DecodeString(digits)
		testenv.Check(t, err)
	}

	for i, s := range firstMessages() {
		then := pinned[s.name]
		if delete(pinned, s.name); then == nil {
			t.Errorf("%s is not pinned; append this line to messages.txt:\n%s %x", s.name, s.name, now[i])
			continue
		}
		got, err := protocol.Decode(then[0], then[1:])
		if err != nil || !reflect.DeepEqual(plainErrors(got), plainErrors(s.message)) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", s.name, err, got, s.message)
		}
		// The first release ignores what follows the fields that it knows.
		if !bytes.HasPrefix(now[i], then) {
			t.Errorf("%s is now sent as %x, which does not begin with %x", s.name, now[i], then)
		}
	}
	for name := range pinned {
		t.Errorf("%s is pinned, but has no sample", name)
	}
}

// plainErrors replaces each error in a message with a description of all that travels of it.
func plainErrors(m protocol.Message) protocol.Message {
	var visit func(reflect.Value)
	visit = func(v reflect.Value) {
		if v.Kind() == reflect.Struct {
			for _, field := range v.Fields() {
				visit(field)
			}
		} else if v.Type() == reflect.TypeFor[error]() && !v.IsNil() {
			err := v.Interface().(error)
			_, isEntry := errors.AsType[*fs.PathError](err)
			_, isCall := errors.AsType[*os.SyscallError](err)
			errno, _ := errors.AsType[syscall.Errno](err)
			code, _ := errors.AsType[problem.Code](err)
			v.Set(reflect.ValueOf(fmt.Errorf("%q, entry %v, call %v, errno %d, code %d", err.Error(), isEntry, isCall, errno, code)))
		}
	}
	if m != nil {
		visit(reflect.ValueOf(m).Elem())
	}
	return m
}
