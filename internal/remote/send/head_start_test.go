package send

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

func TestWalkAheadIsUsedOnlyAfterAShortLogin(t *testing.T) {
	for login, want := range map[time.Duration][]string{time.Second: {"before"}, time.Minute: {"before", "during"}} {
		dir := t.TempDir()
		testenv.Check(t, os.WriteFile(dir+"/before", nil, 0o600))
		synctest.Test(t, func(t *testing.T) {
			s, err := Open(Options{Dir: dir, Spelled: dir, Jobs: 2})
			testenv.Check(t, err)
			defer s.Close()
			s.WalkAhead(t.Context())
			time.Sleep(login) // by the test's clock, which moves once the walk is over
			testenv.Check(t, os.WriteFile(dir+"/during", nil, 0o600))

			r, w := io.Pipe()
			conn := protocol.Conn{Link: wire.New(r, w, wire.Options{})}
			defer conn.Link.Close()
			s.Start(t.Context(), conn)
			if got := listedNames(t, conn); !slices.Equal(got, want) {
				t.Errorf("after a login of %v, %q are listed, want %q", login, got, want)
			}
		})
	}
}

func listedNames(t *testing.T, conn protocol.Conn) (names []string) {
	for first := true; ; first = false {
		m, _, err := conn.Receive()
		testenv.Check(t, err)
		if _, isOffer := m.(*protocol.Offer); isOffer != first {
			t.Fatalf("%T is out of turn", m)
		}
		switch m := m.(type) {
		case *protocol.Listing:
			names = append(names, m.Names...)
		case *protocol.WalkEnds:
			return slices.Sorted(slices.Values(names))
		}
	}
}

func TestFullBacklogMakesTheWalkWaitItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, large := newBacklog(t.Context()), &protocol.Owner{Name: strings.Repeat("n", mostHeldBack)}
		if !b.takes(large) {
			t.Fatal("an empty backlog refused a message")
		}
		taken, sent := make(chan bool, 1), 0
		go func() { taken <- b.takes(large) }()
		b.release(func(protocol.Encoded) error {
			if synctest.Wait(); len(taken) > 0 {
				t.Error("a message could overtake the backlog")
			}
			sent++
			return nil
		})
		if <-taken || sent != 1 {
			t.Errorf("a message is lost; %d were sent", sent)
		}
	})
}
