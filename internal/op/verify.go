package op

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/model/event"
	"ringsync/internal/model/text"
	"ringsync/internal/op/compare"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

func verify(ctx context.Context, req *request.Request, env *Env) (compare.Summary, error) {
	source := string(req.Source().Path)
	if env.Far == nil {
		if err := job.CheckTops(*req, env.Select); err != nil {
			return compare.Summary{}, err
		}
		warnOfSubvolumes(env, source)
	}
	opts := compare.Options{Select: env.Select, Strict: req.Verify.Strict, Jobs: req.Copy.Jobs, Warn: env.warn}
	if req.HashIsChosen {
		opts.Hash = req.Hash.String()
	}
	if meter := env.Sink.Meter; meter != nil {
		opts = compare.Metered(opts, meter)
	}
	switch {
	case req.Op == request.VerifyManifest:
		return verifyManifest(ctx, req, env, opts)
	case env.Far == nil:
		return compare.Trees(ctx, source, string(req.Dest().Path), opts, env.Finding)
	}
	root, err := fsx.OpenRoot(env.Pair.DstDir)
	if err != nil {
		return compare.Summary{}, &fs.PathError{Op: "open destination", Path: env.Pair.DstDir, Err: err}
	}
	defer fsx.Close(root)
	if err := cmp.Or(preflight.CheckOpen(env.Within, root, env.Pair.DstDir), checkApart(env)); err != nil {
		return compare.Summary{}, err
	}
	if dest, _ := operand.Real(env.Pair.DstDir); job.MustDisarm(req, env.Within, dest, func() bool { return true }) {
		opts = compare.Disarmed(opts)
	}
	if left := env.Sink.Left; left != nil {
		opts = compare.Resumable(opts, req.Retry.HasMatched, func(path string, size int64) { left(event.Action{Verb: event.Current, Path: path, Size: size}) })
	}
	return compare.WithSource(ctx, env.Far.Source, env.Pair, root, opts, env.Finding)
}

func verifyManifest(ctx context.Context, req *request.Request, env *Env, opts compare.Options) (compare.Summary, error) {
	dir, list := string(req.Source().Path), env.Manifest
	switch enclosed := env.Enclosed; {
	case req.Write.Manifest != "":
		file, err := OpenManifest(string(req.Write.Manifest), env.Within)
		if err != nil {
			return compare.Summary{}, err
		}
		defer file.Close()
		list = file
	case enclosed != nil:
		list = enclosedFile{bytes.NewReader(enclosed.Text), enclosed.Name, env.Self}
	case list == nil:
		return compare.Summary{}, errors.New("there is no manifest to check against")
	}
	root, release, err := pin(env.Within, dir)
	if err != nil {
		return compare.Summary{}, err
	}
	defer release()
	defer countAhead(ctx, env, root)()
	return compare.ManifestAt(ctx, list, root, dir, opts, env.Finding)
}

// OpenManifest opens one to check against. within is as in job.Env.
func OpenManifest(path, within string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--manifest %s: %w", text.Quote(path), errors.Unwrap(err))
	}
	if err := preflight.CheckOpen(within, int(file.Fd()), path); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// checkApart refuses to compare a tree with itself, reached through a connection.
func checkApart(env *Env) error {
	pair, far := env.Pair, env.Far
	realDest, err := operand.Real(pair.DstDir)
	switch {
	case err != nil:
		return err
	case far.Marks != nil:
		return far.Marks.CheckApart(pair, realDest, env.Select)
	}
	far.KeepOut([]string{filepath.Join(realDest, pair.DstName)})
	return compare.CheckApart(pair, far.Source.Spell(0, "."), env.Select)
}
