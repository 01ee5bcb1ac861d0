package job

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"ringsync/internal/core/record"
	"ringsync/internal/request"
)

// beginRecord comes before the first change to an entry of the destination.
func (j *job) beginRecord() *record.Run {
	switch req := &j.req; {
	case req.Watch.Since != nil: // the earlier rounds have flushed their own changes
		return record.Trusting()
	case req.Write.DryRun, req.Op == request.Snapshot, len(req.Sources) == 0: // no later run has the same destination
		return &record.Run{}
	}
	return record.Begin(j.site.Places.Root.Place.Real, scopeOf(&j.req), j.site.IsInTrees)
}

// scopeOf is equal for two requests that look at the same entries of a destination.
func scopeOf(req *request.Request) uint64 {
	hash, chosen := xxh3.New(), req.Select
	skipped := req.Policy.Skip // an entry that is passed over is not flushed
	if skipped.Sizes != nil {
		_, _ = fmt.Fprintln(hash, *skipped.Sizes)
	}
	chosen.List, skipped.Sizes = nil, nil
	_, _ = fmt.Fprintln(hash, req.Sources, chosen, skipped, req.Policy.Existing)
	for path := range req.Select.List.Paths() {
		_, _ = hash.WriteString(path + "\x00")
	}
	return hash.Sum64()
}
