package rsync

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// record is what is said of one entry.
type record struct {
	key             string // its place in the order
	printed, logged string
	finished        string // the size of a file that gets a progress line
}

func (r *record) fields() [4]*string { return [...]*string{&r.key, &r.printed, &r.logged, &r.finished} }

func compareRecords(a, b record) int { return strings.Compare(a.key, b.key) }

// mostHeld is the bytes of records that stay in memory.
const mostHeld = 8 << 20

// sorter takes records in any order, and gives them back by their keys. Past
// its limit, it sorts what it has into a run in a file that has no name.
type sorter struct {
	limit int
	dir   string // of the file

	batch []record
	held  int
	file  *os.File
	ends  []int64 // of the runs
}

// add fails if memory is full and the file takes no more. The record is kept even so, and drain must follow.
func (s *sorter) add(r record) error {
	const overhead = 100
	s.batch = append(s.batch, r)
	if s.held += overhead + len(r.key) + len(r.printed) + len(r.logged); s.held < s.limit {
		return nil
	}
	return s.spill()
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.OpenFile(s.dir, os.O_RDWR|unix.O_TMPFILE, 0o600); err != nil {
			return err
		}
	}
	slices.SortStableFunc(s.batch, compareRecords)
	run := make([]byte, 0, s.held)
	for i := range s.batch {
		for _, field := range s.batch[i].fields() {
			run = append(binary.AppendUvarint(run, uint64(len(*field))), *field...)
		}
	}
	start := s.startOf(len(s.ends))
	if _, err := s.file.WriteAt(run, start); err != nil {
		return err
	}
	s.ends, s.batch, s.held = append(s.ends, start+int64(len(run))), s.batch[:0], 0
	return nil
}

func (s *sorter) startOf(run int) int64 {
	if run == 0 {
		return 0
	}
	return s.ends[run-1]
}

// cursor is the first record that is left of a run. advance gives io.EOF after the last.
type cursor struct {
	record
	advance func(into *record) error
}

// drain gives up every record in order, and leaves the sorter empty.
func (s *sorter) drain(use func(record)) (failure error) {
	var waiting []*cursor // the one whose key comes first is at the end
	enqueue := func(c *cursor) {
		if err := c.advance(&c.record); err == nil {
			at, _ := slices.BinarySearchFunc(waiting, c, func(a, b *cursor) int { return compareRecords(b.record, a.record) })
			waiting = slices.Insert(waiting, at, c)
		} else if !errors.Is(err, io.EOF) {
			failure = err
		}
	}
	for run, end := range s.ends {
		from := bufio.NewReader(io.NewSectionReader(s.file, s.startOf(run), end-s.startOf(run)))
		enqueue(&cursor{advance: func(into *record) error { return into.read(from) }})
	}
	slices.SortStableFunc(s.batch, compareRecords)
	enqueue(&cursor{advance: s.takeFirst})
	for len(waiting) > 0 {
		c := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		use(c.record)
		enqueue(c)
	}
	if s.file != nil {
		_ = s.file.Close() // all of it has been read
	}
	*s = sorter{limit: s.limit, dir: s.dir}
	return failure
}

func (s *sorter) takeFirst(into *record) error {
	if len(s.batch) == 0 {
		return io.EOF
	}
	*into, s.batch = s.batch[0], s.batch[1:]
	return nil
}

func (r *record) read(from *bufio.Reader) error {
	for _, field := range r.fields() {
		length, err := binary.ReadUvarint(from)
		if err != nil {
			return err
		}
		content := make([]byte, length)
		if _, err := io.ReadFull(from, content); err != nil {
			return err
		}
		*field = string(content)
	}
	return nil
}
