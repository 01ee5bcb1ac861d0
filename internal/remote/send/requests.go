package send

import (
	"cmp"
	"errors"

	"ringsync/internal/core/source"
	"ringsync/internal/remote/protocol"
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
			req := &source.Request{Entry: p.entry(m.Dir, item.Name), Done: func() {}}
			var proof *protocol.Proof
			if item.Open {
				proof = p.fetch(reader, req, number, item)
			} else {
				learn(reader, req, item)
			}
			if p.content.send(p.reply(number, req, proof)) != nil {
				return
			}
		}
	}
}

func learn(reader source.Reader, req *source.Request, item protocol.Request) {
	req.Refresh, req.Want = true, item.Facts()
	reader.Learn(req)
	if req.Result.Err != nil {
		return
	}
	req.Refresh, req.Want = false, cheapFacts(&req.Inode.Stat) // which are likely to be asked for next
	reader.Learn(req)
	req.Result.Err = nil
}

func (p *pass) fetch(reader source.Reader, req *source.Request, number uint64, item protocol.Request) *protocol.Proof {
	req.Want, req.DistrustHoles = item.Facts(), item.ReadHoles
	if !item.Content {
		reader.Fetch(req)
		return nil
	}
	s := newStream(p, number, item.Basis)
	defer s.abort()
	req.Stream = s
	if item.Basis != nil {
		p.encoding.Add(1)
		defer p.encoding.Add(-1)
	}
	p.noteSending(number, s)
	defer p.noteSending(number, nil)
	reader.Fetch(req)
	if errors.Is(req.Result.Err, source.ErrAgain) { // it has misstated its size
		reader.Fetch(req)
	}
	if req.Result.Err != nil || req.Result.TargetErr != nil {
		return nil
	}
	proof, err := s.finish()
	req.Result.TargetErr = err
	return proof
}

func (p *pass) noteSending(number uint64, s *stream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sending[number] = s
	if s == nil {
		delete(p.sending, number)
	}
}

func (p *pass) reply(number uint64, req *source.Request, proof *protocol.Proof) *protocol.Reply {
	result := &req.Result
	err := cmp.Or(result.Err, result.TargetErr)
	if err == nil {
		err = p.sender.ready(&req.Inode)
	}
	return &protocol.Reply{
		Request: number, Err: err, Inode: req.Inode, Size: result.Size, Grew: result.Grew,
		Digest: protocol.Digest(result.Streamed[:]), Proof: proof,
	}
}
