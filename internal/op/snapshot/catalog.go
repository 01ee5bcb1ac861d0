package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// series is the stored description of the whole directory.
type series struct {
	Format int    `json:"format"`
	Source string `json:"source"`
	// Exact says that Source has the user of a far source, if one was given. At first it never had.
	Exact bool `json:"exact,omitempty"`
}

// record is stored for each snapshot, before its directory is made. A directory without one is not ours.
type record struct {
	Time time.Time `json:"time"`
	retained
	OneFileSystem bool `json:"one_file_system,omitempty"`
	// Sound says of one that is not clean that none of its files can be torn.
	Sound bool `json:"sound,omitempty"`
	// Indexed says that it has an index once it is finished, so that a missing one has been lost.
	Indexed bool `json:"indexed,omitempty"`
}

func (r *record) id() string { return Snapshot{Time: r.Time}.id() }

// catalog is what a directory of snapshots holds. The zero value is an empty one.
type catalog struct {
	series    series
	records   map[string]record // by id
	snapshots []Snapshot        // from the oldest on
	// taken is the ids that some name stands for, ours or not.
	taken map[string]bool
	// latest is the id that our symlink names. latestIsForeign says that something else has its name.
	latest          string
	latestIsForeign bool
}

func readCatalog(dir int, path string) (*catalog, error) {
	c := &catalog{records: map[string]record{}, taken: map[string]bool{}}
	if err := c.readControl(dir, fsx.Under(path, controlName)); err != nil {
		return c, err
	}
	for name, err := range fsx.Names(dir, ".", false) {
		if err != nil {
			return c, problem.Entry("list", path, err)
		}
		id, state := stateOf(name)
		c.taken[id] = true
		if r, isOurs := c.records[id]; isOurs {
			if st, err := fsx.At(dir, name).Stat(); err == nil && fsx.IsDir(&st) {
				c.snapshots = append(c.snapshots, Snapshot{r.Time, state})
			}
		}
	}
	slices.SortFunc(c.snapshots, func(a, b Snapshot) int { return strings.Compare(a.Name(), b.Name()) })
	c.readLatest(dir)
	return c, nil
}

func (c *catalog) readLatest(dir int) {
	target, err := fsx.At(dir, latestName).Readlink()
	_, isOurs := c.records[target]
	c.latest, c.latestIsForeign = "", !isOurs && !errors.Is(err, fs.ErrNotExist)
	if isOurs {
		c.latest = target
	}
}

func (c *catalog) readControl(dir int, path string) error {
	control, err := openSubdir(dir, controlName)
	if err == unix.ENOENT {
		return nil
	}
	if err != nil {
		return problem.Entry("open", path, err)
	}
	defer fsx.Close(control)
	switch err := readJSON(control, seriesName, &c.series); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return problem.Entry("read", fsx.Under(path, seriesName), err)
	case c.series.Format != format:
		return fmt.Errorf("%s has format %d, and this ringsync knows only %d; upgrade it", text.Quote(path), c.series.Format, format)
	}
	if err := checkFindingsFormat(control, path); err != nil {
		return err
	}
	for name, err := range fsx.Names(control, ".", false) {
		if err != nil {
			return problem.Entry("list", path, err)
		}
		if err := c.readRecord(control, name); err != nil {
			return fmt.Errorf("%w; remove that file, and its snapshot is left alone from then on", problem.Entry("read", fsx.Under(path, name), err))
		}
	}
	return nil
}

func (c *catalog) readRecord(control int, name string) error {
	id, isRecord := strings.CutSuffix(name, recordSuffix)
	if _, err := time.Parse(idLayout, id); err != nil || !isRecord {
		return nil
	}
	var r record
	switch err := readJSON(control, name, &r); {
	case errors.Is(err, fs.ErrNotExist): // a listing takes no lock
		return nil
	case err != nil:
		return err
	case Snapshot{Time: r.Time}.id() != id:
		return errors.New("its time is not that of its name")
	}
	c.records[id] = r
	return nil
}

func readJSON[T series | record | lastCheck](dir int, name string, into *T) error {
	const longest = 64 << 10
	fd, _, err := fsx.OpenContent(dir, name, false)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	return json.NewDecoder(io.LimitReader(file, longest)).Decode(into)
}

func openSubdir(dir int, name string) (int, error) {
	return fsx.Open(dir, name, unix.O_RDONLY|unix.O_DIRECTORY, 0, false)
}

// newest reports false if no snapshot is in the state.
func (c *catalog) newest(state State) (Snapshot, bool) {
	for _, s := range slices.Backward(c.snapshots) {
		if s.State == state {
			return s, true
		}
	}
	return Snapshot{}, false
}

// lastClean goes by the symlink if it can, since the dates may be those of a wrong clock.
func (c *catalog) lastClean() (Snapshot, bool) {
	if i := slices.IndexFunc(c.snapshots, func(s Snapshot) bool { return s.Name() == c.latest }); i >= 0 {
		return c.snapshots[i], true
	}
	return c.newest(Clean)
}

// bases returns the snapshots to link to. Without the failed one, a file that
// fails every night would have all that is new copied again every night.
func (c *catalog) bases() (bases []Snapshot) {
	clean, hasClean := c.lastClean()
	if hasClean {
		bases = append(bases, clean)
	}
	if failed, found := c.newest(Failed); found && failed.Time.After(clean.Time) && c.records[failed.id()].Sound {
		bases = append(bases, failed)
	}
	return bases
}
