package ssh

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"ringsync/internal/remote/wire"
)

// OpenSSH lets each channel have 2 MiB on its way, which at a round trip of 50 ms is
// 40 MB/s. So a long link that has much to carry gets more channels of the same login.
const (
	extraChannels = 5 // sshd allows ten in all, unless it is told otherwise
	muchToCarry   = 8 << 20
	longLink      = 5 * time.Millisecond
)

// Connection is one login.
type Connection struct {
	link        atomic.Pointer[wire.Link]
	joinCommand []string // nil if there can be only one channel
	secret      string
	tempDir     string
	growing     atomic.Bool

	mu        sync.Mutex
	processes []*process // the login's comes first
	closed    bool
}

// Link returns the link that the channels make up.
func (c *Connection) Link() *wire.Link { return c.link.Load() }

func (c *Connection) open(opts wire.Options) {
	opts.Counted = func(bytes int64) {
		if link := c.Link(); bytes >= muchToCarry && c.joinCommand != nil && link != nil && link.RoundTrip() >= longLink && !c.growing.Swap(true) {
			for range extraChannels {
				go c.addChannel()
			}
		}
	}
	c.link.Store(wire.New(c.processes[0].lines, c.processes[0].in, opts))
}

// addChannel gives up in silence: the link works without it.
func (c *Connection) addChannel() {
	p := c.startChannel()
	if p == nil {
		return
	}
	if word, _, _ := readMarked(p.lines); word != "protocol" {
		p.closePipes()
		return
	}
	c.Link().Join(func() (io.Reader, io.WriteCloser, error) {
		_, _ = fmt.Fprintf(p.in, joinFormat+"\n", c.secret)
		if word, _, _ := readMarked(p.lines); word != "joined" {
			p.closePipes()
			return nil, nil, errors.New("the channel was refused")
		}
		return p.lines, p.in, nil
	})
}

func (c *Connection) startChannel() *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	p, err := startProcess(c.joinCommand, nil)
	if err != nil {
		return nil
	}
	c.processes = append(c.processes, p)
	return p
}

// Close lets the far end finish, and returns when every ssh has gone.
func (c *Connection) Close() { c.close(time.Second) }

func (c *Connection) abandon() { c.close(0) }

func (c *Connection) close(patience time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.Link() != nil {
		c.Link().Close()
	}
	var ending sync.WaitGroup
	for _, p := range c.processes {
		ending.Go(func() { p.end(patience) })
	}
	ending.Wait()
	if c.tempDir != "" {
		_ = os.RemoveAll(c.tempDir)
	}
}
