package snapshot

import (
	"encoding/hex"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"ringsync/internal/content/index"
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

// suspects is the recorded hashes of the files that were found damaged, under any name and in any snapshot.
// A copy with one of these must be read before it is trusted.
type suspects map[index.Sum]bool

const suspectsHead = "ringsync damaged 1\n"

// readSuspects takes the directory of snapshots. It passes over what it cannot read.
func readSuspects(dir int) suspects {
	found := suspects{}
	control, err := openSubdir(dir, controlName)
	if err != nil {
		return found
	}
	defer fsx.Close(control)
	content, _ := readAll(control, suspectsName)
	for line := range strings.Lines(string(content)) {
		if sum, err := hex.DecodeString(strings.TrimSpace(line)); err == nil && len(sum) == len(index.Sum{}) {
			found[index.Sum(sum)] = true
		}
	}
	return found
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

func (s *store) writeSuspects(all suspects) error {
	if maps.Equal(all, readSuspects(s.dir)) {
		return nil
	}
	var lines []string
	for sum := range all {
		lines = append(lines, hex.EncodeToString(sum[:])+"\n")
	}
	slices.Sort(lines)
	return s.replace(suspectsName, []byte(suspectsHead+strings.Join(lines, "")), 0o600)
}
