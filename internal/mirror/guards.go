package mirror

import (
	"context"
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
	if s.destFD < 0 || s.pair.IsFile() {
		return nil
	}
	top := s.compareTops(opts)
	hint := fmt.Sprintf("sync fills %s itself; to get a directory named %s inside it, name %s as the destination",
		text.Quote(s.pair.DstDir), text.Quote(top.sourceName), text.Quote(fsx.Under(s.pair.DstDir, top.sourceName)))

	if limits := opts.Delete; limits != nil {
		suspicious := !limits.Force && (top.sourceEmpty || top.strangers || top.holdsNamesake)
		if suspicious || limits.Limited {
			doomed, namesakeDoomed, err := s.countDeletions(ctx, opts, top.sourceName)
			const override = "--force-delete overrides this"
			switch {
			case err != nil:
				return err
			case limits.Limited && doomed > limits.Max:
				return fmt.Errorf("%d entries would be deleted, more than --max-delete %d; nothing was changed", doomed, limits.Max)
			case limits.Force:
			case top.sourceEmpty && doomed > 0:
				return fmt.Errorf("source %s is empty, so %d entries would be deleted; is a disk not mounted? %s",
					text.Quote(s.pair.SrcDir), doomed, override)
			case top.holdsNamesake && namesakeDoomed:
				return fmt.Errorf("--delete would remove %s: %s; %s", text.Quote(fsx.Under(s.pair.DstDir, top.sourceName)), hint, override)
			case top.strangers && doomed > strangersAllowed:
				return fmt.Errorf("%d entries would be deleted from a destination that shares no name with the source: %s; %s", doomed, hint, override)
			}
		}
	}
	if (top.strangers || top.holdsNamesake) && !top.sourceEmpty && opts.Select.List == nil && top.sourceName != "/" {
		report.warn(hint)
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
	inSource := func(name string) bool {
		st, err := fsx.At(s.sourceFD, name).Stat()
		return err == nil && s.selection.Selects(name, fsx.IsDir(&st))
	}
	top.sourceEmpty = !anyName(s.sourceFD, func(string) bool { return true })

	occupied := false
	shared := anyName(s.destFD, func(name string) bool {
		_, isTemp := parseTempName(name)
		occupied = occupied || !isTemp && !s.protected.has(name, true) && !s.written.has(name, true)
		return inSource(name)
	})
	top.strangers = occupied && !shared

	st, err := fsx.At(s.destFD, top.sourceName).Stat()
	top.holdsNamesake = top.sourceName != "/" && err == nil && fsx.IsDir(&st) && !inSource(top.sourceName)
	return top
}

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
func (s *site) countDeletions(ctx context.Context, opts Options, namesake string) (count int64, namesakeDoomed bool, err error) {
	opts.DryRun, opts.Checksum, opts.Proof, opts.LinkDests, opts.BackupDir = true, false, Proof{}, nil, ""
	opts.Delete = &Deletion{Excluded: opts.Delete.Excluded, Force: true}
	summary, err := s.sync(ctx, opts, Report{Action: func(action Action) {
		if top, _, _ := strings.Cut(action.Path, "/"); action.Verb == Delete && foldKey(top) == foldKey(namesake) {
			namesakeDoomed = true
		}
	}})
	if err == nil && summary.unseen != "" {
		err = fmt.Errorf("cannot count what would be deleted, because %s cannot be read; mend its mode first", text.Quote(summary.unseen))
	}
	return summary.Deleted, namesakeDoomed, err
}
