package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// channel is one end of two pipes.
type channel struct {
	r io.Reader
	w io.WriteCloser
}

func (c channel) open() (io.Reader, io.WriteCloser, error) { return c.r, c.w, nil }

func newChannel(t *testing.T) (near, far channel) {
	nearReader, farWriter := io.Pipe()
	farReader, nearWriter := io.Pipe()
	t.Cleanup(func() { _, _ = nearReader.Close(), farReader.Close() })
	return channel{nearReader, nearWriter}, channel{farReader, farWriter}
}

func newLink(t *testing.T, c channel, opts Options) *Link {
	link := New(c.r, c.w, opts)
	t.Cleanup(link.Close)
	return link
}

func newLinks(t *testing.T, nearOpts, farOpts Options) (near, far *Link) {
	a, b := newChannel(t)
	return newLink(t, a, nearOpts), newLink(t, b, farOpts)
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func prose(size int) []byte {
	const line = "the same few words, again and again\n"
	return bytes.Repeat([]byte(line), size/len(line)+1)[:size]
}

// assorted has bodies on both sides of each boundary, of both kinds of content.
func assorted() (bodies [][]byte) {
	for i, size := range []int{0, 1, tooSmall, 127, 128, largeEnough, maxFrame - 4, maxFrame, maxFrame + 1, 3 * maxFrame, 0} {
		bodies = append(bodies, prose(size), noise(byte(i), size))
	}
	return bodies
}

// sendAll numbers the bodies by their kind, and gives each in two parts.
func sendAll(link *Link, bodies [][]byte) {
	for i, body := range bodies {
		_ = link.Send(byte(i), body[:len(body)/3], body[len(body)/3:])
	}
	link.Finish()
}

func expectMessage(t *testing.T, link *Link, wantKind byte, want []byte) {
	t.Helper()
	if kind, body, err := link.Receive(); err != nil || kind != wantKind || !bytes.Equal(body, want) {
		t.Fatalf("got kind %d with %d bytes, %v; want kind %d with %d", kind, len(body), err, wantKind, len(want))
	}
}

func expectEnd(t *testing.T, link *Link, want error) {
	t.Helper()
	if kind, _, err := link.Receive(); !errors.Is(err, want) {
		t.Fatalf("got kind %d, %v; want %v", kind, err, want)
	}
}

func expectAll(t *testing.T, link *Link, bodies [][]byte) {
	t.Helper()
	for i, body := range bodies {
		expectMessage(t, link, byte(i), body)
	}
	expectEnd(t, link, ErrClosed)
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	near, far := newLinks(t, Options{}, Options{})
	bodies := append(assorted(), make([]byte, MaxMessage))
	go sendAll(near, bodies)
	expectAll(t, far, bodies)
}

type slowWriter struct {
	io.WriteCloser
	delay  time.Duration
	frames atomic.Int32
}

func (w *slowWriter) Write(data []byte) (int, error) {
	w.frames.Add(1)
	time.Sleep(w.delay)
	return w.WriteCloser.Write(data)
}

func TestChannelsOfUnequalSpeedKeepTheOrder(t *testing.T) {
	near, far := newLinks(t, Options{}, Options{})
	writers := []*slowWriter{{delay: time.Millisecond}, {delay: 5 * time.Millisecond}, {delay: 30 * time.Millisecond}}
	for _, w := range writers {
		a, b := newChannel(t)
		w.WriteCloser, a.w = a.w, w
		far.Join(b.open)
		near.Join(a.open)
	}
	bodies := append(assorted(), assorted()...)
	go sendAll(near, bodies)
	expectAll(t, far, bodies)
	for _, w := range writers {
		if w.frames.Load() == 0 {
			t.Errorf("the channel with a delay of %v carried nothing", w.delay)
		}
	}
}

func TestSendersDoNotMixTheirMessages(t *testing.T) {
	const senders, each, size = 4, 10, 100_000
	near, far := newLinks(t, Options{}, Options{})
	var sending sync.WaitGroup
	defer sending.Wait()
	defer near.Close()
	for sender := range byte(senders) {
		sending.Go(func() {
			for i := range byte(each) {
				_ = near.Send(sender, []byte{i}, bytes.Repeat([]byte{sender}, size))
			}
		})
	}
	var next [senders]byte
	for range senders * each {
		sender, body, err := far.Receive()
		if err != nil || body[0] != next[sender] || bytes.Count(body[1:], []byte{sender}) != size {
			t.Fatalf("message %d of sender %d is wrong: %v", next[sender], sender, err)
		}
		next[sender]++
	}
}

func TestTextIsCompressedAndNoiseHardlyGrows(t *testing.T) {
	const size = 1 << 20
	for most, body := range map[int64][]byte{size / 100: prose(size), size + size/100: noise(0, size)} {
		near, far := newLinks(t, Options{}, Options{})
		go sendAll(near, [][]byte{body})
		expectAll(t, far, [][]byte{body})
		sent, _ := near.Bytes()
		if _, received := far.Bytes(); sent != received || sent == 0 || sent > most {
			t.Errorf("sent %d and received %d; want at most %d", sent, received, most)
		}
	}
}

func TestLinkGoesOnWithoutARefusedChannel(t *testing.T) {
	near, far := newLinks(t, Options{}, Options{})
	far.Join(func() (io.Reader, io.WriteCloser, error) { return nil, nil, io.ErrClosedPipe })
	go sendAll(near, assorted())
	expectAll(t, far, assorted())
}

func TestSendFailsOnceAChannelIsBroken(t *testing.T) {
	a, _ := newChannel(t)
	_ = a.w.Close()
	if err := newLink(t, a, Options{}).Send(1, make([]byte, 8*maxFrame)); !errors.Is(err, ErrClosed) {
		t.Fatal(err)
	}
}

func TestSendFailsAfterFinish(t *testing.T) {
	near, far := newLinks(t, Options{}, Options{})
	near.Finish()
	if err := near.Send(1); !errors.Is(err, ErrClosed) {
		t.Fatal(err)
	}
	expectEnd(t, far, ErrClosed)
}

func TestCloseEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, _ := newChannel(t)
		link, ended := newLink(t, unread, Options{}), make(chan error)
		go func() { ended <- link.Send(1, make([]byte, 8*maxFrame)) }()
		go func() { _, _, err := link.Receive(); ended <- err }()
		synctest.Wait()
		link.Close()
		for range 2 {
			if err := <-ended; !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		}
	})
}
