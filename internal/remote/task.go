package remote

import (
	"errors"

	"ringsync/internal/core/job"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/send"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Env is the parts of a task that are not data.
type Env struct {
	// Job's Select is the task's Selection, compiled. A verification uses only that and Sink.
	Job     job.Env
	Finding func(compare.Finding)
	// OnlyFile, if set, refuses a pull with ErrOtherSource unless the source is one file of that name.
	OnlyFile string
}

// ErrOtherSource is the refusal for Env.OnlyFile.
var ErrOtherSource = errors.New("the source is a directory or a symlink")

// senderOptions is the sender's part in a task, at whichever end that is.
func senderOptions(task *protocol.Task, selection walk.Options) (opts send.Options, err error) {
	opts = send.Options{
		Select: selection, Walked: selection, Jobs: task.Spec.Copying.Jobs,
		NumericIDs: task.NumericIDs, Sums: task.Verify, FromDevice: task.FromDevice, Hash: task.Spec.Hash,
	}
	opts.Dir, opts.File, err = operand.Source(task.Source)
	opts.Spelled = opts.Dir
	return opts, err
}
