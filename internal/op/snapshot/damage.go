package snapshot

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/index"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// This file is what checks leave behind. They take no lock on the directory, so they have files of their own.

// lastCheck is stored for each snapshot that a check has reached.
type lastCheck struct {
	// Time is that of the last check of all of it.
	Time    time.Time `json:"time,omitzero"`
	Damaged bool      `json:"damaged,omitempty"`
	// Indexed is as in a record.
	Indexed bool `json:"indexed,omitempty"`
}

func (s *store) lastCheck(of Snapshot) (last lastCheck) {
	if readJSON(s.control, of.id()+checkSuffix, &last) != nil {
		return lastCheck{}
	}
	return last
}

// findings is what the indexes had for the entries that were found damaged or missing. It outlasts the loss of an index.
type findings map[findingKey]index.Entry

type findingKey struct{ id, path string }

const (
	findingsKind  = "ringsync damaged "
	findingsHead  = findingsKind + "1\n"
	findingLayout = "%s %o %x %d %d %d %q\n"
)

// readFindings takes the directory of snapshots. It passes over what it cannot read.
func readFindings(dir int) findings {
	found := findings{}
	content, _ := readFindingsFile(dir)
	for line := range strings.Lines(string(content)) {
		var id string
		var sum []byte
		var e index.Entry
		_, err := fmt.Sscanf(line, findingLayout, &id, &e.Type, &sum, &e.Size, &e.Mtime.Sec, &e.Mtime.Nsec, &e.Path)
		if err == nil && len(sum) == len(e.Sum) && isPlain(e.Path) {
			e.Sum, e.Unproven = index.Sum(sum), e.Type == meta.File
			found[findingKey{id, e.Path}] = e
		}
	}
	return found
}

// checkFindingsFormat refuses a list of another version. To pass over it would let damage spread, and a check would replace it.
func checkFindingsFormat(control int, path string) error {
	content, _ := readAll(control, findingsName)
	var version int
	if _, err := fmt.Sscanf(string(content), findingsKind+"%d\n", &version); err != nil || bytes.HasPrefix(content, []byte(findingsHead)) {
		return nil
	}
	return fmt.Errorf("%s has format %d, and this ringsync knows only 1; upgrade it", text.Quote(fsx.Under(path, findingsName)), version)
}

func readFindingsFile(dir int) ([]byte, error) {
	control, err := openSubdir(dir, controlName)
	if err != nil {
		return nil, err
	}
	defer fsx.Close(control)
	return readAll(control, findingsName)
}

func readAll(dir int, name string) ([]byte, error) {
	fd, _, err := fsx.OpenContent(dir, name, false)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	return io.ReadAll(file)
}

func (f findings) encode() []byte {
	var lines []string
	for key, e := range f {
		lines = append(lines, fmt.Sprintf(findingLayout, key.id, e.Type, e.Sum[:], e.Size, e.Mtime.Sec, e.Mtime.Nsec, e.Path))
	}
	slices.Sort(lines)
	return []byte(findingsHead + strings.Join(lines, ""))
}

func (s *store) writeFindings(all findings) error {
	content := all.encode()
	if bytes.Equal(content, readFindings(s.dir).encode()) {
		return nil
	}
	return s.replace(findingsName, content, 0o600)
}

// suspects is the recorded hashes of the files that were found damaged, under any name and in any snapshot.
// A copy with one of these must be read before it is trusted.
type suspects map[index.Sum]bool

func (f findings) suspects() suspects {
	sums := suspects{}
	for _, e := range f {
		if e.Type == meta.File {
			sums[e.Sum] = true
		}
	}
	return sums
}

// unlistedBit, in the mode of a snapshot's record, says that a check could not list the damage that it found.
// All its files are then suspects. Setting a bit takes no room, and this one has no other meaning on a file.
const unlistedBit = unix.S_ISVTX

// hasUnlistedDamage takes the directory of snapshots.
func hasUnlistedDamage(dir int, of Snapshot) bool {
	st, err := lookAt(dir, fsx.Join(controlName, of.id()+recordSuffix))
	return err == nil && st.Mode&unlistedBit != 0
}

// markUnlisted sets or clears that bit, and reports whether it now is as asked.
func (s *store) markUnlisted(of Snapshot, isSet bool) bool {
	if hasUnlistedDamage(s.dir, of) == isSet {
		return true
	}
	fd, _, err := fsx.OpenContent(s.control, of.id()+recordSuffix, false)
	if err != nil {
		return false
	}
	defer fsx.Close(fd)
	st, err := fsx.FD(fd).Describe()
	if err != nil || fsx.FD(fd).Chmod(st.Mode&meta.Permissions^unlistedBit) != nil || fsx.Fsync(fd) != nil {
		return false
	}
	return hasUnlistedDamage(s.dir, of) == isSet // some filesystems only pretend
}

func (s *store) isDamaged(of Snapshot) bool {
	return s.lastCheck(of).Damaged || hasUnlistedDamage(s.dir, of)
}
