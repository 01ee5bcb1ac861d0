package job

import (
	"cmp"
	"context"
	"os"

	"ringsync/engine"
	"ringsync/internal/core/mirror"
	"ringsync/internal/core/preflight"
	"ringsync/internal/core/record"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

const defaultEngine = "auto"

// Runner makes one sync. Run is the one for a destination on this machine.
type Runner func(context.Context, request.Request, Env) (Result, error)

// Trees is a request's operands and selection, as this machine has resolved them.
type Trees struct {
	// Pair is zero until SetOperands or SetPair.
	Pair   operand.Pair
	Select walk.Options
	// Spare keeps what it excludes from being deleted. It reads its files in the destination.
	Spare walk.Filter
}

// Select compiles a selection. within is as in Env.
func Select(chosen *request.Selection, within string) (t Trees, err error) {
	if t.Select, err = chosen.Compile(within); !chosen.DeleteExcluded {
		t.Spare = t.Select.Filter
	}
	return t, err
}

// Env is the parts of a run that are not data. Any field may be zero.
type Env struct {
	Trees
	// Within is a real path that every place of the run must lie in.
	Within string
	// LinkedInto is that of the last Result, for a run that covers only part of the tree.
	LinkedInto []source.Link
	// Far is set if the source is read through a connection.
	Far *Far
	// ReadOnce is set if other runs are copying the same source meanwhile. OtherRuns counts them, since they need open files too.
	ReadOnce  *source.ReadOnce
	OtherRuns int
	Sink      event.Sink

	// OpenEngine replaces the named engine. Each worker calls it.
	OpenEngine func(engine.Options) (engine.Engine, error)
	Trace      func(engine.Event)

	// Skip picks source directories whose copies are left alone.
	Skip func(*source.Listing) bool
	// MayDelete is asked once the source has been listed.
	MayDelete func(source.Source) bool
	// Indexer keeps an index of the destination.
	Indexer mirror.Indexer
	// KeepRoot is given the open destination. The lock lasts until it closes that.
	KeepRoot func(*os.File)
}

// Indexed is what an Indexer gives for an earlier tree.
type Indexed = mirror.Indexed

// Far is a source at the far end of a connection.
type Far struct {
	Source source.Source
	// Marks is set unless this machine can open it by the pair's SrcDir as well.
	Marks    *preflight.FarSource
	Standing Standing
	// Name is the last name in the real path of its directory.
	Name string
	// Root tells that directory from another at its path. Several is as in meta.Trees.
	Root    meta.Signature
	Several []meta.Signature
	// Provenance is for the record, and Ahead is by how much the source's clock is.
	Provenance record.Provenance
	Ahead      plan.Instant
	// DestHost comes before the destination's paths in advice, if the user is at the source's end.
	DestHost string
	// KeepOut takes the real paths that followed symlinks must not lead to, before the first walk.
	KeepOut func(written []string)
	// MayDelete is asked once it has been listed. A mount that has gone is one reason for no.
	MayDelete func() (yes bool, lostMount string)
	// LostMount is that of source.Local.
	LostMount func() string
	// Obey has the source's half of a move answer each order, or none.
	Obey func([]event.Order) ([]event.Outcome, error)
}

// SetOperands reads a source and a destination, of which the destination
// itself is filled. It narrows the selection if the source is one file.
func SetOperands(req *request.Request, env *Env) error {
	pair, err := operand.ResolveFor(string(req.Source().Path), string(req.Dest().Path), env.Select)
	if err != nil {
		return err
	}
	return SetPair(req, env, pair)
}

// SetPair is SetOperands for operands that have been resolved.
func SetPair(req *request.Request, env *Env, pair operand.Pair) (err error) {
	if pair.IsFile() && req.Policy.Delete.IfDirectory {
		req.Policy.Delete = plan.Deletion{}
	}
	if pair.IsFile() && req.Policy.Delete.When != plan.NotAtAll {
		return problem.DeleteNeedsDir
	}
	env.Pair, req.Write.Root.IsForeign = pair, req.Write.Root.IsForeign || pair.IsFile() || pair.Tops != nil
	env.Select, err = pair.Narrow(env.Select)
	return err
}

// complete fills in what follows from the rest.
func complete(r *request.Request) {
	r.Write.FlushKept = r.Write.FlushKept || r.Policy.Compare.ReadBack
	r.Write.NoFlush = r.Write.NoFlush && !r.Write.FlushKept
	r.Copy.Engine = cmp.Or(r.Copy.Engine, defaultEngine)
	losesNothing := r.Write.BackupDir != "" || r.Op == request.Snapshot
	r.Policy.Existing.Overwrite = r.Policy.Existing.Overwrite || r.Move.Overwrite || losesNothing || r.Policy.IsRsync()
	r.Policy.NeedSums = r.Write.Manifest != "" && !r.Write.DryRun
	r.Policy.User = r.Policy.Privilege.Of(fsx.CurrentUser())
	if r.Policy.IsRsync() { // which tries an owner that its namespace lacks, and fails
		r.Policy.User.UIDs, r.Policy.User.GIDs = nil, nil
	}
}

// Check resolves every path that a run writes to or links from, and refuses one that could harm the source.
func Check(r *request.Request, env *Env) (*preflight.Site, error) {
	operands := preflight.Operands{Pair: env.Pair, Within: env.Within}
	if env.Far != nil {
		operands.Far, operands.SpellSource = env.Far.Marks, env.Far.Source.Spell
	}
	return preflight.Check(r, operands, env.Select)
}
