package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/fsx"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// strangersAllowed is how many entries may go from a destination that has no
// name in common with the source.
const strangersAllowed = 20

// guard refuses a run that looks like a mistake, and hints at a likely one.
func (s *site) guard(ctx context.Context, opts Options, report Report) error {
	if s.destFD < 0 || s.pair.IsFile() || opts.Layout != nil {
		return nil
	}
	top := s.compareTops(opts)
	hint := fmt.Sprintf("sync fills %s itself; to get a directory named %s inside it, name %s as the destination",
		text.Quote(s.pair.DstDir), text.Quote(top.sourceName), text.Quote(fsx.Under(s.pair.DstDir, top.sourceName)))

	if opts.Delete != nil {
		if err := s.guardDeletion(ctx, opts, top, hint); err != nil {
			return err
		}
	}
	if (top.strangers || top.holdsNamesake) && !top.sourceEmpty && opts.Select.List == nil && top.sourceName != "/" && !opts.Series.hasBegun() {
		report.warn(hint)
	}
	return nil
}

// ErrGuard matches a refusal to delete.
var ErrGuard = errors.New("refused to delete")

type guardError string

func (e guardError) Error() string        { return string(e) }
func (e guardError) Is(target error) bool { return target == ErrGuard }

func (s *site) guardDeletion(ctx context.Context, opts Options, top tops, hint string) error {
	limits := opts.Delete
	suspicious := !limits.Force && (top.sourceEmpty || top.strangers || top.holdsNamesake)
	if !suspicious && !limits.Limited {
		return nil
	}
	const override = "; --force-delete overrides this"
	switch count, namesakeDoomed, err := s.countDeletions(ctx, opts, top.sourceName); {
	case err != nil:
		return err
	case count.unseen != "":
		return guardError("cannot count what would be deleted, because " + text.Quote(count.unseen) + " cannot be read; mend its mode first")
	case limits.Limited && count.Deleted > limits.Max:
		return guardError(fmt.Sprintf("%d entries would be deleted, more than --max-delete %d", count.Deleted, limits.Max))
	case limits.Force:
	case top.sourceEmpty && count.Deleted > 0:
		return guardError(fmt.Sprintf("source %s is empty or all excluded, so %d entries would be deleted; is a disk not mounted?%s", text.Quote(s.pair.SrcDir), count.Deleted, override[1:]))
	case top.holdsNamesake && namesakeDoomed:
		return guardError("--delete would remove " + text.Quote(fsx.Under(s.pair.DstDir, top.sourceName)) + ": " + hint + override)
	case top.strangers && count.Deleted > strangersAllowed:
		return guardError(fmt.Sprintf("%d entries would be deleted from a destination that shares no name with the source: %s%s", count.Deleted, hint, override))
	}
	return nil
}

// tops is how the top levels of the two trees relate.
type tops struct {
	sourceName    string
	sourceEmpty   bool
	strangers     bool // the destination has entries, and none is the source's
	holdsNamesake bool // it has a directory named like the source, which the source lacks
}

func (s *site) compareTops(opts Options) tops {
	var top tops
	if _, top.sourceName = operand.Split(opts.Source); top.sourceName == "" || top.sourceName == "." || top.sourceName == ".." {
		top.sourceName = filepath.Base(s.realSource)
	}
	top.sourceEmpty = s.sourceIsEmpty()

	occupied := false
	shared := anyName(s.destFD, func(name string) bool {
		_, isTemp := parseTempName(name)
		occupied = occupied || !isTemp && !s.protected.has(name, true) && !s.written.has(name, true)
		return s.inSource(name)
	})
	top.strangers = occupied && !shared

	st, err := fsx.At(s.destFD, top.sourceName).Stat()
	top.holdsNamesake = top.sourceName != "/" && err == nil && fsx.IsDir(&st) && !s.inSource(top.sourceName)
	return top
}

// inSource reports a name at the top of the source that the filter allows.
func (s *site) inSource(name string) bool {
	st, err := fsx.At(s.sourceFD, name).Stat()
	return err != unix.ENOENT && (s.selection.Filter == nil || !s.selection.Filter.Excludes(name, fsx.IsDir(&st)))
}

func (s *site) sourceIsEmpty() bool { return !anyName(s.sourceFD, s.inSource) }

// anyName reports whether a name in the directory passes the test, reading no
// further than it must. lost+found counts for nothing.
func anyName(dir int, test func(string) bool) bool {
	fd, err := fsx.OpenListing(dir, ".", false)
	if err != nil {
		return err != unix.ENOENT // the walk will report it
	}
	file := os.NewFile(uintptr(fd), ".")
	defer file.Close()
	for {
		names, err := file.Readdirnames(64)
		for _, name := range names {
			if !fsx.IsLostAndFound(dir, name) && test(name) {
				return true
			}
		}
		if err != nil {
			return err != io.EOF
		}
	}
}

// countDeletions is a silent dry run that reads no content.
func (s *site) countDeletions(ctx context.Context, opts Options, namesake string) (count Summary, namesakeDoomed bool, err error) {
	opts.DryRun, opts.Checksum, opts.Proof, opts.LinkDests, opts.BackupDir = true, false, Proof{}, nil, ""
	opts.Delete = &Deletion{Spare: opts.Delete.Spare, Force: true}
	opts.Series, opts.Meter = nil, nil
	count, err = s.sync(ctx, opts, Report{Action: func(action Action) {
		if top, _, _ := strings.Cut(action.Path, "/"); action.Verb == Delete && foldKey(top) == foldKey(namesake) {
			namesakeDoomed = true
		}
	}})
	return count, namesakeDoomed, err
}
