package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// In the snapshot modes, each contender keeps a series of its own, of a working copy of the tree.

func (m Mode) isSnapshot() bool { return strings.HasPrefix(string(m), string(Snapshot)) }

const (
	restic = "restic --quiet --repo DST/restic --cache-dir DST/cache "
	// What each tool does to add the snapshot THIS, after LAST.
	byRingsync = "ringsync snapshot SRC DST/ringsync"
	byRsync    = "rsync -a --link-dest=../LAST SRC/ DST/THIS"
	byRestic   = restic + "backup SRC"
	byBorg     = "borg create DST/borg::THIS SRC"
)

func snapshotContenders(mode Mode) []contender {
	switch mode {
	case SnapshotRemove:
		return []contender{newContender(reference, engines, "ringsync snapshot --prune --keep-last 1 DST/ringsync"), newContender("rm", peers, "rm -rf DST/ringsync/LAST")}
	case SnapshotCheck:
		return []contender{
			newContender(reference, engines, "ringsync snapshot --check DST/ringsync"), newContender("as-verify", engines, "ringsync verify --manifest DST/sums DST/ringsync/latest/"),
			newContender("restic", peers, restic+"check --read-data"), newContender("borg", peers, "borg check --verify-data DST/borg"),
		}
	}
	return []contender{
		newContender(reference, engines, byRingsync), newContender("rsync", peers, byRsync), newContender("restic", peers, byRestic), newContender("borg", peers, byBorg),
	}
}

// seriesBench is the state of one snapshot mode, from round to round.
type seriesBench struct {
	*session
	mode  Mode
	work  string            // the working copy
	dirs  map[string]string // by contender
	round int
}

func (s *session) startSeries(t tree, mode Mode, contenders int) (*seriesBench, error) {
	b := &seriesBench{session: s, mode: mode, work: s.scratch.fresh(), dirs: map[string]string{}}
	if err := s.scratch.checkRoom(int64(contenders+1) * t.needs()); err != nil {
		return nil, err
	}
	_, err := s.timeCommand([]string{s.Program, "sync", "--reflink=never", t.path, b.work}, false)
	return b, err
}

func (b *seriesBench) free() {
	b.scratch.freeCopy(b.ctx, b.work)
	for _, dir := range b.dirs {
		b.scratch.freeCopy(b.ctx, dir)
	}
}

// spell fills in a command. The password guards only scratch data.
func (b *seriesBench) spell(c contender, dir, last string) []string {
	c.argv = slices.Clone(c.argv)
	for i, arg := range c.argv {
		c.argv[i] = strings.NewReplacer("THIS", strconv.Itoa(b.round), "LAST", last).Replace(arg)
	}
	if c.argv[0] == reference {
		c.argv[0] = b.Program
	}
	if c.argv[0] != "restic" && c.argv[0] != "borg" {
		return c.command(b.work, dir)
	}
	return append([]string{"env", "RESTIC_PASSWORD=bench", "BORG_BASE_DIR=" + dir}, c.command(b.work, dir)...)
}

func (b *seriesBench) untimed(dir string, commands ...string) error {
	for _, command := range commands {
		if _, err := b.timeCommand(b.spell(newContender("", peers, command), dir, "none"), false); err != nil {
			return fmt.Errorf("making the earlier snapshot: %w", err)
		}
	}
	return nil
}

// begin makes a contender's first snapshot.
func (b *seriesBench) begin(c contender) error {
	dir := b.scratch.fresh()
	b.dirs[c.name] = dir
	first, isOther := map[string][]string{
		"rsync": {"rsync -a SRC/ DST/THIS"}, "restic": {restic + "init", byRestic}, "borg": {"borg init --encryption none DST/borg", byBorg},
		"as-verify": {byRingsync, "ringsync hash SRC -o DST/sums"},
	}[c.name]
	if !isOther {
		first = []string{byRingsync}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return b.untimed(dir, first...)
}

func (b *seriesBench) nextRound() error {
	if b.round++; b.mode == SnapshotCheck {
		return nil
	}
	return b.editTree(b.work, oneFileIn(100, rewriteAll), byte(b.round))
}

func (b *seriesBench) sample(c contender) (got sample, err error) {
	dir, last := b.dirs[c.name], strconv.Itoa(b.round-1)
	made := filepath.Join(dir, "ringsync/latest") + "/"
	switch b.mode {
	case SnapshotRemove:
		if last, err = os.Readlink(filepath.Clean(made)); err == nil {
			err = b.untimed(dir, byRingsync)
		}
	case SnapshotCheck:
		err = cmp.Or(b.scratch.flush(), b.evict(dir))
	}
	if err = cmp.Or(err, b.scratch.flush()); err != nil {
		return got, err
	}
	if got, err = b.timeCommand(b.spell(c, dir, last), b.mode != SnapshotCheck && c.group == peers); err != nil {
		return got, err
	}
	switch _, err := os.Lstat(filepath.Join(dir, "ringsync", last)); {
	case b.mode == SnapshotRemove && err == nil:
		return got, fmt.Errorf("it has left %s", last)
	case b.mode != Snapshot || c.name == "restic" || c.name == "borg": // which keep no plain files
		return got, nil
	case c.name == "rsync":
		made = filepath.Join(dir, strconv.Itoa(b.round))
	}
	return got, check(b.ctx, b.work, made)
}
