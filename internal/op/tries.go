package op

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"ringsync/internal/core/record"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// Tries is what the ended tries of one run have done at its destination. Only that machine can
// know it, since a try goes on to commit files after it has lost the link.
type Tries struct {
	Ended int
	Total Result
	// Said counts the actions that they have reported, and Recent is the last of those, which a lost link may have swallowed.
	Said   int
	Recent []event.Action
	// HasRemoved says that a move has come to its removals.
	HasRemoved bool
	// Trees is the directories that they have worked on, as last seen.
	meta.Trees
}

// writeAsOneRun is write for one try among several. The result and the guards are those of the whole run.
func writeAsOneRun(ctx context.Context, req request.Request, env Env) (Result, error) {
	tries := env.Tries
	if tries == nil { // the user is on another machine
		tries = &Tries{}
		baton, note := takeBaton(ctx, &req, &env)
		defer baton.Drop()
		tries.decode(note)
		defer func() { baton.Write(tries.encode()) }()
		if env.Sink.Action != nil {
			env.Sink.Action = tries.catchUp(req.Retry.Heard, env.Sink.Action)
		}
		var giveWay context.CancelFunc
		ctx, giveWay = context.WithCancel(ctx)
		defer giveWay()
		defer event.Every(ctx, 200*time.Millisecond, func() {
			if baton.IsWanted() {
				giveWay()
			}
		})()
	}
	err := tries.holdToTrees(&req, &env)
	env.Sink.Began(event.Start{Earlier: tries.Total.Summary, Trees: tries.Trees})
	if made := tries.Total.Snapshot.Made.State; made != "" && made != snapshot.Unfinished {
		return tries.Total, nil // only the word of it was lost
	}
	if tries.Ended < req.Retry.Began {
		env.Sink.Warn(&problem.Problem{Sentence: "the counts of an earlier try were lost, so the summary lacks them"})
	}
	var result Result
	switch tries.limit(&req); {
	case err != nil:
	case tries.HasRemoved:
		result, err = tries.moveTheRest(ctx, req, env)
	default:
		result, err = write(ctx, req, env)
	}
	if tries.add(result); result.Began {
		tries.noteDest(env.Pair.DstDir)
	}
	if result.Began || tries.Total.Began {
		result.Began, result.Summary = true, tries.Total.Summary
	}
	return result, err
}

// holdToTrees refuses other directories than the earlier tries had, as when a disk has been unmounted.
// An empty source would pass for one that is all copied, and another destination would get only the rest of a move.
func (t *Tries) holdToTrees(req *request.Request, env *Env) error {
	earlier, now := t.Trees, treesOf(env)
	isNoteLost := t.Ended < req.Retry.Began // as when this machine has restarted, and its disks are not back
	if isNoteLost {
		earlier = req.Retry.Trees
		earlier.Dest.Files = nil // they are from before that try wrote
	}
	if t.HasRemoved || isNoteLost && req.Op == request.Move { // the sources may have lost all their names
		earlier.Source, earlier.Several = earlier.Source.MayLoseAll(), slices.Clone(earlier.Several)
		for i, one := range earlier.Several {
			earlier.Several[i] = one.MayLoseAll()
		}
	}
	if isNoteLost && earlier.Dest.Inode == 0 { // a try may have made it
		earlier.Dest = now.Dest
	}
	if t.Total.Began || isNoteLost {
		if err := refuseOthers(earlier, now, env); err != nil {
			t.Trees = earlier
			return err
		}
	}
	t.Trees = now
	return nil
}

// noteDest takes in what a try has made of the destination. That was open meanwhile, so it has kept its number.
func (t *Tries) noteDest(dir string) {
	if now := operand.SignatureOf(fsx.Path(dir)); t.Dest.Inode == 0 || t.Dest.Inode == now.Inode {
		t.Dest = now
	}
}

func treesOf(env *Env) meta.Trees {
	return meta.Trees{Source: env.Far.Root, Several: env.Far.Several, Dest: operand.SignatureOf(fsx.Path(env.Pair.DstDir))}
}

func refuseOthers(earlier, now meta.Trees, env *Env) error {
	if path, isOther := otherSource(earlier, now, env.Select.Tops); isOther {
		return fmt.Errorf("source %s is no longer the same directory", text.Quote(env.Far.Source.Spell(0, path)))
	}
	if !earlier.Dest.Matches(now.Dest) {
		return problem.At(problem.DestReplaced, env.Pair.DstDir)
	}
	return nil
}

// otherSource passes over one of several that is missing. The walk reports that, unless a move has taken it.
func otherSource(earlier, now meta.Trees, tops *walk.Tops) (path string, found bool) {
	if tops != nil && len(earlier.Several) == len(tops.Dirs)+len(tops.All()) && len(now.Several) == len(earlier.Several) {
		for i, top := range tops.All() {
			was, is := earlier.Several[len(tops.Dirs)+i], now.Several[len(tops.Dirs)+i]
			if !earlier.Several[top.Tree].Matches(now.Several[top.Tree]) || was.Inode != 0 && is.Inode != 0 && !was.Matches(is) {
				return top.Name, true
			}
		}
	}
	return ".", !earlier.Source.Matches(now.Source)
}

// holdToFirstTry is holdToTrees for a verification, which would count what has matched in other
// directories. It may write nothing, so the user's machine does the remembering.
func holdToFirstTry(req *request.Request, env *Env) error {
	if req.Op != request.Verify || req.Retry.Run == 0 || env.Far == nil {
		return nil
	}
	if req.Retry.Began > 0 {
		return refuseOthers(req.Retry.Trees, treesOf(env), env)
	}
	env.Sink.Began(event.Start{Trees: treesOf(env)})
	return nil
}

// moveTheRest does not miss the named entries that an earlier try has removed. That try has reported those that were never there.
func (t *Tries) moveTheRest(ctx context.Context, req request.Request, env Env) (result Result, err error) {
	if t.hasMovedTheFile(&env) {
		result.Began, result.Summary.Removing = true, true
		return result, nil
	}
	var removed int64
	fail := env.Sink.Failure
	env.Sink.Failure = func(err error) {
		// Only its words cross the connection.
		if failure, ok := errors.AsType[*fs.PathError](err); ok && !env.Pair.IsFile() && failure.Err.Error() == walk.ErrNotInSource.Error() {
			removed++
		} else {
			fail(err)
		}
	}
	result, err = write(ctx, req, env)
	result.Summary.Failed -= removed
	return result, err
}

// hasMovedTheFile reports a lone file that an earlier try has copied for good, and that has left the source since.
func (t *Tries) hasMovedTheFile(env *Env) bool {
	done, pair := &t.Total.Summary, env.Pair
	if !pair.IsFile() || done.Files+done.StayingFiles == 0 {
		return false
	}
	_, sourceErr := env.Far.Source.Look(pair.SrcName)
	copied, err := fsx.Path(pair.Dst(pair.SrcName)).Describe()
	return errors.Is(sourceErr, fs.ErrNotExist) && err == nil && copied.IsFile() && copied.Size == done.Bytes+done.StayingBytes
}

func takeBaton(ctx context.Context, req *request.Request, env *Env) (*record.Baton, []byte) {
	dest, err := operand.Locate(env.Pair.DstDir)
	if err != nil { // the run reports it
		return nil, nil
	}
	defer dest.Close()
	trees := []string{dest.Real}
	if env.Pair.Tops != nil {
		trees = append(trees, operand.RealPaths(env.Pair.Tops)...)
	} else if source, err := operand.Real(env.Pair.SrcDir); err == nil {
		trees = append(trees, source)
	}
	return record.TakeBaton(ctx, filepath.Join(dest.Real, env.Pair.DstName), req.Retry.Run, func(path string) bool {
		return slices.ContainsFunc(trees, func(tree string) bool {
			_, inside := fsx.Within(tree, path)
			return inside
		})
	})
}

func (t *Tries) encode() []byte {
	mode, _ := cbor.EncOptions{Time: cbor.TimeRFC3339}.EncMode() // the options are constant
	note, _ := mode.Marshal(t)                                   // it is plain data
	return note
}

func (t *Tries) decode(note []byte) {
	mode, _ := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if mode.Unmarshal(note, t) != nil { // there is none before the first try
		*t = Tries{}
	}
}

// catchUp reports the actions that the user has not heard of, and returns what reports further ones.
func (t *Tries) catchUp(heard int, report func(event.Action)) func(event.Action) {
	const mostRecent = 4096
	missed := min(max(t.Said-heard, 0), len(t.Recent))
	t.Said, t.Recent = heard+missed, t.Recent[len(t.Recent)-missed:]
	for _, action := range t.Recent {
		report(action)
	}
	return func(action event.Action) {
		t.Said++
		t.Recent = append(t.Recent[max(len(t.Recent)+1-mostRecent, 0):], action)
		report(action)
	}
}

// limit keeps what the earlier tries have done from loosening a guard.
func (t *Tries) limit(req *request.Request) {
	done := &t.Total.Summary
	// Their new files would otherwise pass for files that the destination keeps.
	req.Watch.AddedAhead += max(done.Files+done.Linked-done.Replaced, 0)
	req.Watch.Withheld = req.Watch.Withheld || done.Withheld || t.Ended < req.Retry.Began
	if deletion := &req.Policy.Delete; deletion.When != plan.NotAtAll && deletion.Limited {
		deletion.Max = max(deletion.Max-done.Deleted, 0)
	}
	if made := t.Total.Snapshot.Made; made.State != "" {
		req.Snapshot.Continues = made.Time.Unix()
	}
}

func (t *Tries) add(result Result) {
	if t.Ended++; !result.Began {
		return
	}
	t.HasRemoved = t.HasRemoved || result.Summary.Removing
	result.Summary = result.Summary.After(&t.Total.Summary)
	if result.Snapshot.Made.State == "" {
		result.Snapshot = t.Total.Snapshot
	}
	t.Total = result
}
