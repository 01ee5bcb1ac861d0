package protocol

import (
	"bytes"
	"io"
	"testing"

	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

func TestMessageKeepsItsBytesWhileOthersArrive(t *testing.T) {
	for _, relays := range []bool{false, true} {
		r, w := io.Pipe()
		conn := Conn{Link: wire.New(r, w, wire.Options{}), Relays: relays}
		t.Cleanup(conn.Link.Close)
		var sent, received []Message
		for i := range 8 {
			data := bytes.Repeat([]byte{byte('a' + i)}, 4000)
			sent = append(sent, &Content{Data: data}, &Owner{Name: string(data)})
		}
		for _, m := range sent {
			conn.Send(m)
		}
		for range sent {
			m, _, err := conn.Receive()
			testenv.Check(t, err)
			received = append(received, m)
		}
		for i := range sent {
			got, want := Encode(received[i]), Encode(sent[i])
			if unread, ok := received[i].(*Unread); ok {
				got = unread.Encoded
			}
			if !bytes.Equal(append(got.body, got.rest...), append(want.body, want.rest...)) {
				t.Errorf("relays %v: message %d has changed", relays, i)
			}
		}
	}
}
