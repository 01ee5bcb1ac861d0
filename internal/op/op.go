// Package op does a request on the machine that has its destination, or its only tree.
// The same code runs for a local command, for a pull, and in the server of a push.
//
// The packages below it are one operation each. Package run starts watch, which has syncs made for it.
package op

import (
	"context"
	"io"

	"ringsync/internal/content/manifest"
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/meta"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/move"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/op/transfer"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
)

// Env is the parts of an operation that are not data.
type Env struct {
	job.Env
	// Finding is given what a verification finds.
	Finding func(compare.Finding)
	// Line is given what an operation on snapshots lists or finds.
	Line func(snapshot.Line)
	// Manifest is what VerifyManifest checks against, unless the request names a file.
	Manifest io.Reader
	// Enclosed stands for that, or for the file that Hash replaces, if the tree is on another machine.
	Enclosed *Enclosed
	// Self is the file to which the caller will write the lines of Hash, if any. It gets no line.
	Self meta.ID
	// Tries is kept by a caller on this machine that may try again.
	Tries *Tries
}

// Result is the outcome of any operation. Each fills in its own parts.
type Result struct {
	job.Result
	Checked  compare.Summary
	Snapshot snapshot.Report
	Faults   snapshot.Tally
	// Dirs, Symlinks and Specials are what Scan counts beside files.
	Dirs, Symlinks, Specials int64
	// Lines is the manifest that Hash has made.
	Lines *manifest.Sorted `cbor:"-"`
}

// Do does one operation. The error is the context's, or a refusal made before anything was changed.
func Do(ctx context.Context, req request.Request, env Env) (result Result, err error) {
	if !req.Op.HasSource() {
		if err := preflight.RequireMounts(req.Mounts); err != nil {
			return result, err
		}
	}
	knockAtSnapshots(ctx, &req)
	switch req.Op {
	case request.Verify, request.VerifyManifest:
		if err = holdToFirstTry(&req, &env); err == nil {
			result.Checked, err = verify(ctx, &req, &env)
		}
	case request.ListSnapshots:
		err = snapshot.List(string(req.Dest().Path), env.Within, env.Line)
	case request.ListVersions:
		result.Result, err = snapshot.Versions(ctx, &req, &env.Env, env.Line)
		return result, err
	case request.CheckSnapshots:
		result.Result, result.Faults, err = snapshot.Check(ctx, &req, &env.Env, env.Line)
		return result, err
	case request.PruneSnapshots:
		result.Result, result.Snapshot, err = snapshot.Prune(ctx, &req, &env.Env)
		return result, err
	case request.Hash:
		result, err = hash(ctx, &req, &env)
	case request.Scan:
		result, err = scan(ctx, &req, &env)
	default:
		if req.Policy.IsRsync() {
			result.Result, err = transfer.Run(ctx, req, env.Env)
			return result, err
		}
		if req.Retry.Run != 0 && !req.Write.DryRun {
			return writeAsOneRun(ctx, req, env)
		}
		return write(ctx, req, env)
	}
	result.Began = err == nil
	return result, err
}

func write(ctx context.Context, req request.Request, env Env) (result Result, err error) {
	if env.Pair == (operand.Pair{}) {
		err = job.SetOperands(&req, &env.Env)
	}
	switch {
	case err != nil:
	case req.Op == request.Move:
		result.Result, err = move.Run(ctx, req, env.Env)
	case req.Op == request.Snapshot:
		env.KeepRoot = keepingParent(env.KeepRoot)
		result.Result, result.Snapshot, err = snapshot.Run(ctx, req, env.Env)
	case req.Op == request.RepairSnapshots:
		result.Result, result.Faults, err = snapshot.Repair(ctx, req, env.Env, env.Line)
	default:
		result.Result, err = job.Run(ctx, req, env.Env)
	}
	return result, err
}
