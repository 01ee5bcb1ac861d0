package request

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
)

// Limits of a request.
const (
	MaxSources   = 50_000
	MaxDests     = 8
	MaxLinkDests = 20
	MaxJobs      = 256
)

// Check refuses values that no run can take. Each machine calls it, since a request may come from a peer.
func (r *Request) Check() error {
	keep := r.Snapshot.Keep
	switch {
	case !r.Hash.IsKnown():
		return problem.At(problem.UnknownHash, r.Hash.String())
	case r.Copy.Jobs < 0 || r.Copy.Jobs > MaxJobs:
		return fmt.Errorf("the number of jobs must be from 0 to %d", MaxJobs)
	case r.Into && len(r.Sources) > MaxSources:
		return fmt.Errorf("a run may have at most %d sources; name their directory, and choose among them with --files-from", MaxSources)
	case r.Into && (len(r.Sources) == 0 || !r.Op.HasSource() || !r.Op.HasDest() || r.Policy.IsRsync()):
		return errors.New("this operation does not put sources under their own names")
	case len(r.Dests) > MaxDests:
		return fmt.Errorf("a run may have at most %d destinations", MaxDests)
	case len(r.Write.LinkDests) > MaxLinkDests:
		return fmt.Errorf("a run may look for earlier copies in at most %d directories", MaxLinkDests)
	case strings.Contains(r.Write.BackupSuffix, "/"):
		return errors.New("the suffix of backups may not have a slash")
	case min(keep.Last, keep.Hourly, keep.Daily, keep.Weekly, keep.Monthly, keep.Yearly) < 0, r.Policy.Delete.Max < 0, r.Policy.Compare.Window < 0, r.Copy.BytesPerSecond < 0:
		return errors.New("a limit is negative")
	case !keep.Within.isInRange():
		return errors.New("a span of time is out of range")
	case slices.ContainsFunc(slices.Concat(r.Policy.Override.Modes, r.Policy.Disguise.Modes), func(c plan.ModeChange) bool { return c.Clear|c.Set > meta.Permissions }):
		return errors.New("a change of mode has bits that are no permissions")
	}
	return r.CheckPaths(func(path Path, base Base) error {
		if base == BelowDest && (!filepath.IsLocal(string(path)) || slices.Contains(strings.Split(string(path), "/"), "..")) {
			return fmt.Errorf("%s leads outside the destination", text.Quote(string(path)))
		}
		return nil
	})
}
