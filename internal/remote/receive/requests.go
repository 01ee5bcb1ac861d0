package receive

import (
	"ringsync/internal/content/delta"
	"ringsync/internal/core/source"
	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
)

// This file checks that all which arrives was asked for, and hands it to the reader that asked.

// requests is those that have no reply yet. pass.mu guards it.
type requests struct {
	last  uint64
	open  map[uint64]*pending
	begun int // how many of them have content on its way
}

type pending struct {
	reader *reader
	req    *source.Request
	item   protocol.Request
	number uint64
	step   *takenStep // that waits for it, if any

	// What has arrived, for checking the next message.
	begins         int
	size           int64 // what the file's length would be now
	end, remaining int64 // of the last piece; of the data that was announced

	file *incoming // the reader's; nil until the target is made
}

// arrival is a message about a request. With none, the request is given up.
type arrival struct {
	pending *pending
	message protocol.Message
	cost    int
}

// register numbers a batch, and reports whether it is to be sent.
func (p *pass) register(batch []*pending, m *protocol.Requests) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	m.First = p.requests.last + 1
	for _, r := range batch {
		if p.abandoned {
			r.reader.arrived.Push(arrival{pending: r})
			continue
		}
		p.requests.last++
		r.number = p.requests.last
		p.requests.open[r.number] = r
	}
	return !p.abandoned
}

func (p *pass) takeArrival(m protocol.Message, cost int) error {
	var r *pending
	var fits bool
	switch all := &p.requests; m := m.(type) {
	case *protocol.Begin:
		r = all.open[m.Request]
		fits = r != nil && all.begin(r, m)
	case *protocol.Content:
		r = all.open[m.Request]
		fits = r != nil && r.extend(m.Offset, int64(len(m.Data)))
	case *protocol.Reuse:
		r = all.open[m.Request]
		fits = r != nil && r.hasBasis() && m.From+m.Length <= r.item.Basis.Size && r.extend(m.Offset, m.Length)
	case *protocol.AskSums:
		r = all.open[m.Request]
		fits = r != nil && r.hasBasis() && m.First <= r.item.Basis.Size/delta.SmallBlock-int64(m.Count)
	case *protocol.Reply:
		r = all.open[m.Request]
		fits = r != nil && (m.Err != nil || p.source.mayBe(&m.Inode)) && all.end(r, m)
		p.source.adopt(&m.Inode)
	}
	if !fits {
		return wire.Malformed("it sent what was not asked for")
	}
	r.reader.arrived.Push(arrival{r, m, cost})
	return nil
}

func (all *requests) begin(r *pending, m *protocol.Begin) bool {
	const mostBegins = 2
	if r.begins++; r.begins == 1 {
		all.begun++
	}
	r.size, r.end, r.remaining = 0, 0, m.Data
	if m.Data < m.Size {
		r.size = m.Size
	}
	return r.item.Content && r.begins <= mostBegins && all.begun <= protocol.MaxOpen
}

func (r *pending) hasBasis() bool { return r.item.Basis != nil && r.begins == 1 }

func (r *pending) extend(offset, length int64) bool {
	inOrder := offset >= r.end
	r.end, r.remaining = offset+length, r.remaining-length
	r.size = max(r.size, r.end)
	return r.begins > 0 && inOrder
}

func (all *requests) end(r *pending, m *protocol.Reply) bool {
	lacks := r.item.Facts() &^ m.Inode.Known
	if r.item.Open && !r.item.Content { // a file that is not read has no hash
		lacks &^= plan.Sum
	}
	isWhole := r.begins > 0 && r.remaining <= 0 && r.size == m.Size && (m.Proof != nil) == (r.item.Basis != nil)
	if m.Err == nil && (lacks != 0 || r.item.Open && !m.Inode.Stat.IsFile() || r.item.Content && !isWhole) {
		return false
	}
	if r.begins > 0 {
		all.begun--
	}
	delete(all.open, r.number)
	return true
}
