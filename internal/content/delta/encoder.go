package delta

import "slices"

// A Peer has the basis, and builds the new file. It is given the parts in order.
type Peer interface {
	// Literal must not keep the bytes.
	Literal(data []byte, offset int64) error
	Reuse(offset, from, length int64) error
	// AskSums asks for those of some small blocks, counted from the start of the basis.
	AskSums(first int64, count int) error
	// TakeSums returns the answers in the order of the questions. Without wait, it may have none yet.
	TakeSums(wait bool) (sums Sums, ok bool, err error)
	// Room is how many bytes may be held back while answers are on their way.
	Room() int
}

// Encoder turns a file's content into parts. It reads each byte once, as it passes.
type Encoder struct {
	peer  Peer
	basis *Basis
	large finder

	unscanned []byte
	offset    int64 // of unscanned

	waiting   []part // behind a gap whose sums have not come
	held      int
	reusing   part // the last part, which the next may extend
	fruitless int  // bytes of gaps in which no small block was found, since one was
	passed    int  // gaps that were not looked into for that reason
}

// part is a stretch of the new file: a gap with its data, or else one that the basis has.
type part struct {
	offset, from, length int64
	data                 []byte
	// A gap's sums have been asked for if count is not 0. from is then where they start.
	count int
	shift int64
}

// NewEncoder returns an encoder for one file. Close must follow, unless a write fails.
func NewEncoder(basis *Basis, peer Peer) *Encoder {
	return &Encoder{peer: peer, basis: basis, large: finder{basis: basis, block: basis.BlockSize, sums: basis.Sums}}
}

// WriteAt takes the next bytes. Any gap before them is a hole, which no part covers.
func (e *Encoder) WriteAt(data []byte, offset int64) (int, error) {
	const enough, enoughBlocks = 1 << 20, 4
	if offset != e.offset+int64(len(e.unscanned)) {
		if err := e.scan(true); err != nil {
			return 0, err
		}
		e.offset = offset
	}
	if e.unscanned = append(e.unscanned, data...); len(e.unscanned) < max(enough, enoughBlocks*e.large.block) {
		return len(data), nil
	}
	return len(data), e.scan(false)
}

// Close gives the peer all that is left.
func (e *Encoder) Close() error {
	if err := e.scan(true); err != nil {
		return err
	}
	if err := e.deliver(0); err != nil {
		return err
	}
	return e.endReuse()
}

// scan finds the large blocks. Unless the bytes end here, it leaves the last few for the next time.
func (e *Encoder) scan(ends bool) error {
	data, block := e.unscanned, e.large.block
	end, done := len(data)-block+1, 0
	if !ends {
		end -= block
	}
	for done < len(data) && (ends || done < end) {
		before := e.large.shift
		at, from, found := e.large.next(data, e.offset, done, end)
		if !found && ends {
			at = len(data)
		}
		if err := e.addGap(data[done:at], e.offset+int64(done), before, found); err != nil {
			return err
		}
		done = at
		if found {
			e.add(part{offset: e.offset + int64(at), from: from, length: int64(block)})
			done += block
		}
	}
	e.unscanned, e.offset = data[:copy(data, data[done:])], e.offset+int64(done)
	return e.deliver(e.peer.Room())
}

const partOverhead = 128

func (e *Encoder) add(p part) {
	e.waiting, e.held = append(e.waiting, p), e.held+len(p.data)+partOverhead
}

// addGap asks for the sums of the gap's likely place in the basis. That is
// after the block before it, and if one has been found after it too, before that.
func (e *Encoder) addGap(data []byte, offset, shiftBefore int64, bounded bool) error {
	const longest, farthestShift = 1 << 20, 256 << 10
	const patience, thenOneIn = 2 << 20, 32
	const oneStep = 4 * SmallBlock // what a second could save is not worth its round trip
	for piece := range slices.Chunk(data, longest) {
		gap := part{offset: offset, length: int64(len(piece)), shift: shiftBefore}
		offset += gap.length
		low, high := shiftBefore, shiftBefore
		if after := e.large.shift; !bounded || max(after-low, low-after) > farthestShift {
			low, high = low-gap.length/8-SmallBlock, high+gap.length/8+SmallBlock
		} else {
			low, high = min(low, after), max(high, after)
		}
		first, end := max(gap.offset+low, 0)/SmallBlock, min(gap.offset+gap.length+high, e.basis.Size)/SmallBlock

		worthAsking := e.large.block > oneStep && gap.length >= SmallBlock && first < end
		if worthAsking && e.fruitless > patience {
			e.passed++
			worthAsking = bounded || e.passed%thenOneIn == 0
		}
		if worthAsking {
			gap.from, gap.count = first*SmallBlock, int(end-first)
			if err := e.peer.AskSums(first, gap.count); err != nil {
				return err
			}
		} else if len(e.waiting) == 0 {
			if err := e.literal(piece, gap.offset); err != nil {
				return err
			}
			continue
		}
		gap.data = slices.Clone(piece)
		e.add(gap)
	}
	return nil
}

// deliver gives the peer the parts that are ready, and waits for more until no more than room is held.
func (e *Encoder) deliver(room int) (err error) {
	for len(e.waiting) > 0 && err == nil {
		p := e.waiting[0]
		switch {
		case p.count > 0:
			sums, ok, takeErr := e.peer.TakeSums(e.held > room)
			if !ok {
				return takeErr
			}
			err = e.fill(p, sums)
		case p.data != nil:
			err = e.literal(p.data, p.offset)
		default:
			err = e.reuse(p)
		}
		e.waiting[0], e.waiting, e.held = part{}, e.waiting[1:], e.held-len(p.data)-partOverhead
	}
	return err
}

// fill delivers a gap as the small blocks that are found in it, and what is left between them.
func (e *Encoder) fill(gap part, sums Sums) error {
	small := finder{basis: e.basis, block: SmallBlock, start: gap.from, sums: sums, shift: gap.shift}
	e.fruitless += len(gap.data)
	for done := 0; ; {
		at, from, found := small.next(gap.data, gap.offset, done, len(gap.data)-SmallBlock+1)
		if !found {
			return e.literal(gap.data[done:], gap.offset+int64(done))
		}
		if err := e.literal(gap.data[done:at], gap.offset+int64(done)); err != nil {
			return err
		}
		if err := e.reuse(part{offset: gap.offset + int64(at), from: from, length: SmallBlock}); err != nil {
			return err
		}
		done, e.fruitless = at+SmallBlock, 0
	}
}

func (e *Encoder) literal(data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	if err := e.endReuse(); err != nil {
		return err
	}
	return e.peer.Literal(data, offset)
}

// MaxReuse is the longest part. It lets the peer start on one while the next is found.
const MaxReuse = 4 << 20

func (e *Encoder) reuse(p part) (err error) {
	last := &e.reusing
	if p.offset == last.offset+last.length && p.from == last.from+last.length && last.length+p.length <= MaxReuse {
		last.length += p.length
		return nil
	}
	err = e.endReuse()
	*last = p
	return err
}

func (e *Encoder) endReuse() error {
	last := e.reusing
	e.reusing = (part{})
	if last.length == 0 {
		return nil
	}
	return e.peer.Reuse(last.offset, last.from, last.length)
}
