package job

import (
	"context"

	"ringsync/internal/core/record"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
)

// beginRecords comes before the first change to an entry of the destination.
func (j *job) beginRecords() {
	scope := scopeOf(&j.req)
	j.record = j.beginRecord(j.site.Places.Root.Place.Real, scope)
	for _, r := range j.roots {
		if r.record = j.record; j.hasSeveral() {
			r.record = j.beginRecord(r.realCopy, scope)
		}
		if r.claim.isTaken && (j.hasSeveral() || !j.req.Write.Root.IsForeign) && !j.req.Policy.IsRsync() {
			r.record.NoteMade(r.claim.source)
		}
	}
}

func (j *job) beginRecord(realPath string, scope uint64) *record.Run {
	switch req := &j.req; {
	case req.Watch.Since != nil: // the earlier rounds have flushed their own changes
		return record.Trusting()
	case req.Write.DryRun, req.Op == request.Snapshot, len(req.Sources) == 0: // no later run has the same destination
		return &record.Run{}
	}
	return record.Begin(realPath, scope, j.site.IsInTrees)
}

func (j *job) endRecords(ctx context.Context, summary *event.Summary) {
	req, isClean := &j.req, summary.Failed == 0 && ctx.Err() == nil
	j.record.End(record.Outcome{Origin: j.standing.Origin, Clean: isClean, Flushed: summary.Durable, LastChange: j.lastChange})
	for _, r := range j.roots {
		if j.hasSeveral() {
			r.record.End(record.Outcome{Origin: r.standing.Origin, Clean: isClean})
		}
		if req.Watch.Since != nil && summary.Changed && !req.Write.DryRun {
			record.Prolong(r.realCopy, r.claim.closedBefore, j.site.IsInTrees)
		}
		if req.Policy.Delete.When != plan.NotAtAll && !summary.Withheld && !summary.Stopped && ctx.Err() == nil {
			j.storeRefusal(r, 0)
		}
	}
}
