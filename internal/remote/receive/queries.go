package receive

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
)

// queries is those that wait for their answers. Each costs its asker a round trip.
type queries struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]*query
}

type query struct {
	names    []string
	held     int
	answered chan *protocol.Answer
}

func (q *queries) add() (number uint64, answered <-chan *protocol.Answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting = map[uint64]*query{}
	}
	q.last++
	q.waiting[q.last] = &query{answered: make(chan *protocol.Answer, 1)}
	return q.last, q.waiting[q.last].answered
}

func (q *queries) take(a *protocol.Answer) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	asked := q.waiting[a.Number]
	if asked == nil {
		return wire.Malformed("it answered what was not asked")
	}
	for _, name := range a.Names {
		asked.held += protocol.HeldFor(name)
	}
	asked.names = append(asked.names, a.Names...)
	if asked.held > protocol.MaxHeld {
		return wire.Malformed("a directory has too many names")
	}
	if !a.More {
		delete(q.waiting, a.Number)
		a.Names = asked.names
		asked.answered <- a
	}
	return nil
}

func (s *Source) ask(q protocol.Query) *protocol.Answer {
	number, answered := s.queries.add()
	q.Number = number
	s.conn.Send(&q)
	select {
	case a := <-answered:
		return a
	case <-s.ctx.Done():
		return &protocol.Answer{Err: s.ctx.Err()}
	}
}

// Look returns the state of one entry.
func (s *Source) Look(path string) (meta.Stat, error) {
	first, _, _ := strings.Cut(path, "/")
	switch fresh := !s.hasWalked(); {
	case fresh && path == ".":
		return s.offer.Root.Stat, nil
	case !protocol.IsPath(path), fresh && s.offer.File == "" && s.offer.TopIsAll && !slices.Contains(s.offer.Top, first):
		return meta.Stat{}, fs.ErrNotExist
	}
	a := s.ask(protocol.Query{Topic: protocol.State, Path: path})
	if a.Err != nil || a.Inode == nil {
		return meta.Stat{}, cmp.Or(a.Err, fs.ErrInvalid)
	}
	return a.Inode.Stat, nil
}

// Names yields the selected names in a directory. It asks only when those in the offer are used up.
func (s *Source) Names(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var known []string
		if dir == "." && !s.hasWalked() {
			known = s.offer.Top
			if slices.ContainsFunc(known, func(name string) bool { return !yield(name, nil) }) || s.offer.TopIsAll {
				return
			}
		}
		a := s.ask(protocol.Query{Topic: protocol.Names, Path: dir})
		for _, name := range a.Names {
			if !slices.Contains(known, name) && !yield(name, nil) {
				return
			}
		}
		if a.Err != nil {
			yield("", a.Err)
		}
	}
}

// MayDelete lets the sender forbid deletion, which is all that it can do about it.
func (s *Source) MayDelete() (yes bool, lostMount string) {
	a := s.ask(protocol.Query{Topic: protocol.MayDelete, Path: "."})
	return a.Yes, s.lostMountIn(a.LostMount)
}

// LostMount is that of source.Local.
func (s *Source) LostMount() string {
	return s.lostMountIn(s.ask(protocol.Query{Topic: protocol.LostMount, Path: "."}).LostMount)
}

func (s *Source) lostMountIn(answer string) string {
	if answer == "" {
		return ""
	}
	return s.opts.Host + answer
}

var errNoRemoval = errors.New("the source's machine refused to remove its files, so they stay")

// Obey passes orders to the source's half of a move. It must get to the first, or a move could go on for ever.
func (s *Source) Obey(orders []event.Order) ([]event.Outcome, error) {
	for i := range orders {
		orders[i].ID.Dev &^= elsewhere
	}
	a := s.ask(protocol.Query{Topic: protocol.Obey, Path: ".", Orders: orders})
	if len(a.Outcomes) != len(orders) || a.Outcomes[0].Fate == event.NotYet {
		return nil, errNoRemoval
	}
	return a.Outcomes, nil
}

// leftOut takes all that it asks about for left out if it gets no answer, since that spares them.
func (s *Source) leftOut(dir string, like []string) (names []string) {
	for _, chunk := range protocol.Chunks(like) {
		a := s.ask(protocol.Query{Topic: protocol.LeftOut, Path: dir, Like: chunk})
		if a.Err != nil && !errors.Is(a.Err, fs.ErrNotExist) {
			return like
		}
		names = append(names, a.Names...)
	}
	return names
}
