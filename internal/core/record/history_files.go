package record

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/plan"
)

// files is how the names of a destination's files begin. Beside the record lie the
// history, a journal of what a run under way adds to it, and the views.
type files string

const historyHeading, viewHeading = "ringsync history 1\n", "ringsync view 1\n"

// An item of the journal is one of these, and a big-endian number of 8 bytes.
const (
	isCopy, isConflict = 'c', 'x'
	itemSize           = 9
)

func filesBeside(record file) files { return files(strings.TrimSuffix(string(record), suffix)) }

func (f files) history() string        { return string(f) + ".history" }
func (f files) journal() string        { return string(f) + ".journal" }
func (f files) view(key uint64) string { return fmt.Sprintf("%s.%016x.view", f, key) }

func readHistory(f files) (h history) {
	if f != "" {
		data, _ := os.ReadFile(f.history())
		h = unframe[history](historyHeading, data)
		f.readJournal(&h)
	}
	return h
}

// readJournal reports whether there is one.
func (f files) readJournal(h *history) bool {
	items, err := os.ReadFile(f.journal())
	var copied []plan.Span
	for ; len(items) >= itemSize; items = items[itemSize:] {
		switch value := binary.BigEndian.Uint64(items[1:]); items[0] {
		case isCopy:
			copied = append(copied, plan.Span{plan.Instant(value), plan.Instant(value)})
		case isConflict:
			h.Standing = append(h.Standing, value)
		}
	}
	h.Copied, h.Standing = h.Copied.With(mostCopied, copied...), h.Standing[max(len(h.Standing)-mostStanding, 0):]
	return err == nil
}

// appendToJournal needs m.mu. A run that starts meanwhile takes the journal away, so it is looked for each time.
func (m *Memory) appendToJournal(kind byte, value uint64) {
	var st unix.Stat_t
	if m.journal != nil && (unix.Fstat(int(m.journal.Fd()), &st) != nil || st.Nlink == 0) {
		_ = m.journal.Close()
		m.journal = nil
	}
	if m.journal == nil {
		m.journal, _ = os.OpenFile(m.shared.journal(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	_, _ = m.journal.Write(binary.BigEndian.AppendUint64([]byte{kind}, value))
}

// update does nothing if the history cannot be opened. One that cannot be written is removed, since it would take the run's copies for another's.
func (f files) update(change func(*history)) {
	if f == "" {
		return
	}
	open, err := os.OpenFile(f.history(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer open.Close()
	_ = unix.Flock(int(open.Fd()), unix.LOCK_EX) // runs may share a destination
	data, _ := io.ReadAll(open)
	h := unframe[history](historyHeading, data)
	hasJournal := f.readJournal(&h)
	change(&h)
	if _, err = open.Seek(0, io.SeekStart); err == nil {
		_, err = open.Write(frame(historyHeading, &h))
	}
	if err != nil {
		_ = os.Remove(f.history())
	}
	if hasJournal {
		_ = os.Remove(f.journal())
	}
}

func (f files) readView(key uint64) view {
	if f == "" {
		return view{}
	}
	data, _ := os.ReadFile(f.view(key))
	return unframe[view](viewHeading, data)
}

func (f files) writeView(key uint64, pass plan.Pass, dirs []uint64) {
	v := view{Pass: pass, Dirs: slices.Grow([]byte(nil), 8*len(dirs))}
	for _, dir := range dirs {
		v.Dirs = binary.BigEndian.AppendUint64(v.Dirs, dir)
	}
	if open, err := os.OpenFile(f.view(key), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = open.Write(frame(viewHeading, &v)) // a torn one is not believed
		_ = open.Close()
	}
}

func existingFiles(dest string, isInTrees func(string) bool) files {
	return filesBeside(existingFileFor(dest, isInTrees))
}
