package send

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/source"
)

// dirPath is a directory that the walk has left behind.
type dirPath string

func (d dirPath) Path() string { return string(d) }

// serveRequests is one goroutine's loop. A local reader completes each of these requests at once.
func (p *pass) serveRequests() {
	reader := p.walk.NewReader(p.ctx, nil)
	defer reader.Close()
	for {
		m, ok := p.requests.Wait(p.ctx.Done())
		if !ok {
			return
		}
		p.count(m, -1)
		for i, item := range m.Items {
			number := m.First + uint64(i)
			req := &source.Request{Entry: source.Entry{Dir: dirPath(m.Dir), Name: item.Name}, Done: func() {}}
			if item.Open {
				p.fetch(reader, req, number, item)
			} else {
				learn(reader, req, item)
			}
			if p.content.send(p.reply(number, req)) != nil {
				return
			}
		}
	}
}

func learn(reader source.Reader, req *source.Request, item protocol.Request) {
	req.Refresh, req.Want = true, item.Facts()
	if reader.Learn(req); req.Result.Err != nil {
		return
	}
	req.Refresh, req.Want = false, cheapFacts(&req.Inode.Stat) // which are likely to be asked for next
	reader.Learn(req)
	req.Result.Err = nil
}

func (p *pass) fetch(reader source.Reader, req *source.Request, number uint64, item protocol.Request) {
	req.Want, req.DistrustHoles = item.Facts(), item.ReadHoles
	if !item.Content {
		req.Target = noTarget{}
		reader.Fetch(req)
		return
	}
	s := &stream{pass: p, number: number}
	req.Stream = s
	p.noteSending(number, s)
	defer p.noteSending(number, nil)
	if reader.Fetch(req); errors.Is(req.Result.Err, source.ErrAgain) { // it has misstated its size
		reader.Fetch(req)
	}
}

func (p *pass) noteSending(number uint64, s *stream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sending[number] = s; s == nil {
		delete(p.sending, number)
	}
}

func (p *pass) reply(number uint64, req *source.Request) *protocol.Reply {
	result := &req.Result
	err := cmp.Or(result.Err, result.TargetErr)
	if err == nil {
		err = p.sender.ready(&req.Inode)
	}
	return &protocol.Reply{Request: number, Err: err, Inode: req.Inode, Size: result.Size, Grew: result.Grew, Digest: protocol.Digest(result.Streamed[:])}
}

var errAborted = errors.New("the receiver gave up on it")

// stream sends one file's content.
type stream struct {
	pass    *pass
	number  uint64
	aborted atomic.Bool
}

func (s *stream) Begin(size, data int64) error {
	return s.pass.content.send(&protocol.Begin{Request: s.number, Size: size, Data: data})
}

func (s *stream) WriteAt(data []byte, offset int64) (done int, err error) {
	for piece := range slices.Chunk(data, s.pass.sender.conn.Link.FrameSize()) {
		if s.aborted.Load() {
			return done, errAborted
		}
		if err := s.pass.content.send(&protocol.Content{Request: s.number, Offset: offset + int64(done), Data: piece}); err != nil {
			return done, err
		}
		done += len(piece)
	}
	return done, nil
}

// noTarget makes a fetch open the file and read nothing.
type noTarget struct{}

func (noTarget) WantsBytes() bool             { return false }
func (noTarget) Create() (int, uint64, error) { return -1, 0, nil }
func (noTarget) BypassCache() int             { return 0 }
func (noTarget) Reserve(_, _ int64) error     { return nil }
func (noTarget) SetSize(int64) error          { return nil }
