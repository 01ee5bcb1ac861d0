package op

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/inventory"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// openTree resolves the operand of an operation that has no destination.
func openTree(req *request.Request, env *Env) (err error) {
	if env.Pair.SrcDir, env.Pair.SrcName, err = operand.Source(string(req.Source().Path)); err == nil {
		env.Select, err = env.Pair.Narrow(env.Select)
	}
	warnOfSubvolumes(env, env.Pair.SrcDir)
	return err
}

// warnOfSubvolumes names each directory that the walk leaves out although nothing is mounted on it, since few users expect that.
func warnOfSubvolumes(env *Env, root string) {
	if !env.Select.OneFileSystem {
		return
	}
	env.Select.Opened = func(dir *walk.Dir) {
		if dir.Coverage != walk.MountPoint {
			return
		}
		if mounted, err := fsx.FD(dir.FD).IsMountPoint(); err == nil && !mounted {
			env.warn(text.Quote(fsx.Under(root, dir.Path)) + " is a subvolume or lies on another filesystem, so -x leaves out what it holds")
		}
	}
}

func (env *Env) warn(sentence string) { env.Sink.Warn(&problem.Problem{Sentence: sentence}) }

func hash(ctx context.Context, req *request.Request, env *Env) (result Result, err error) {
	if err := openTree(req, env); err != nil {
		return result, err
	}
	result.Lines, result.Summary, err = inventory.Take(ctx, req, &env.Env, env.Self)
	return result, err
}

func scan(ctx context.Context, req *request.Request, env *Env) (result Result, err error) {
	if err := openTree(req, env); err != nil {
		return result, err
	}
	var mu sync.Mutex
	err = walk.Each(ctx, env.Pair.SrcDir, env.Select, fsx.FitJobs(req.Copy.Jobs, 2), func(path string, st *unix.Stat_t, err error) {
		mu.Lock()
		defer mu.Unlock()
		switch failure, failed := errors.AsType[*fs.PathError](err); {
		case errors.Is(err, fs.ErrNotExist):
		case failed:
			result.Summary.Failed++
			env.Sink.Failure(problem.Entry(failure.Op, env.Pair.Src(path), failure.Err))
		case fsx.IsRegular(st):
			result.Summary.Files++
			result.Summary.Bytes += st.Size
		case fsx.IsDir(st):
			result.Dirs++
		case fsx.IsSymlink(st):
			result.Symlinks++
		default:
			result.Specials++
		}
	})
	return result, err
}
