package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/op"
	"ringsync/internal/op/inventory"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// The manifest of a far tree is on this machine, unless it is spelled with the tree's host.
// Either way the work is done where the tree is, so no content crosses.

// placeManifest leaves in the request only a manifest that is on the tree's machine.
func (r *route) placeManifest() error {
	given := r.req.Write.Manifest
	path, isFar := onHost(r.req.Source().Host, given)
	switch {
	case isFar:
		r.req.Write.Manifest = path
	case namesHost(given):
		return fmt.Errorf("%s is neither on this machine nor on that of %s; for a name with a colon, write %s",
			text.Quote(string(given)), text.Quote(r.req.Source().String()), text.Quote("./"+string(given)))
	default:
		r.manifest, r.req.Write.Manifest = string(given), ""
	}
	return nil
}

// namesHost is false of a time of day, which has a colon too.
func namesHost(path request.Path) bool {
	at, _ := request.Parse(string(path))
	return at.IsFar() && (at.Host.User != "" || startsAtTop(at.Path))
}

func (r *route) verifyManifest(ctx context.Context) (result op.Result, err error) {
	env := r.env
	if r.manifest != "" {
		file, err := op.OpenManifest(r.manifest, "")
		if err != nil {
			return result, err
		}
		defer file.Close()
		env.Manifest = file
	}
	if r.client != nil && env.Manifest != nil {
		if env.Enclosed, err = enclose(ctx, r.manifest, env.Manifest); err != nil {
			return result, err
		}
		env.Self = env.Enclosed.Stat.ID
	}
	return r.do(ctx, r.req, env)
}

func (r *route) hash(ctx context.Context) (result op.Result, err error) {
	env := r.env
	if r.manifest == "" {
		return r.do(ctx, r.req, env)
	}
	output, err := inventory.OpenOutput(r.manifest, &r.req, "", meta.ID{}, env.Sink.Warn)
	if err != nil {
		return result, err
	}
	defer output.Close()
	env.Self, env.Enclosed = output.Stat.ID, &op.Enclosed{Name: r.manifest}
	if output.Earlier != nil {
		if env.Enclosed, err = enclose(ctx, r.manifest, output.Earlier); err != nil {
			return result, err
		}
	}
	if result, err = r.do(ctx, r.req, env); err != nil || result.Summary.Failed > 0 {
		return result, err
	}
	if err := output.Save(result.Lines); err != nil {
		result.Summary.Failed++
		env.Sink.Failure(err)
	}
	return result, nil
}

// enclose reads a whole manifest, before any login. It may be a pipe that never ends.
func enclose(ctx context.Context, name string, from io.Reader) (*op.Enclosed, error) {
	enclosed := &op.Enclosed{Name: name}
	if file, isFile := from.(*os.File); isFile {
		enclosed.Stat, _ = fsx.FD(int(file.Fd())).Describe()
	}
	read := make(chan error, 1)
	go func() {
		var err error
		if enclosed.Stat.Size <= protocol.MaxHeld {
			enclosed.Text, err = io.ReadAll(io.LimitReader(from, protocol.MaxHeld+1))
		}
		if max(enclosed.Stat.Size, int64(len(enclosed.Text))) > protocol.MaxHeld {
			err = protocol.ErrLongManifest
		}
		read <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-read:
		if err != nil {
			return nil, fmt.Errorf("manifest %s: %w", text.Quote(cmp.Or(name, "-")), cmp.Or(errors.Unwrap(err), err))
		}
		return enclosed, nil
	}
}
