package promises

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"strconv"
	"syscall"

	"ringsync/internal/content/delta"
	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
)

// sample is a message, and the name under which its bytes are pinned.
type sample struct {
	name    string
	message protocol.Message
}

// Neighbouring fields have different values, so that two cannot change places unnoticed.
// For the same reason, flags are set one at a time.
func firstMessages() (all []sample) {
	add := func(name string, messages ...protocol.Message) {
		for i, m := range messages {
			all = append(all, sample{name + "/" + strconv.Itoa(i), m})
		}
	}
	for _, setting := range firstSettings() {
		task := &protocol.Task{}
		setting.set(task)
		all = append(all, sample{"task/" + setting.name, task})
	}
	dir := plan.Inode{Stat: meta.Stat{ID: meta.ID{Dev: 1, Ino: 2}, Mode: 0o41777, UID: 3, GID: 4, Links: 5, Size: 6}}
	file := plan.Inode{
		Stat: meta.Stat{
			ID: meta.ID{Dev: 1, Ino: 1 << 63}, Mode: 0o104755, UID: 1000, GID: 100, Links: 2, Size: 1 << 40, Blocks: 1,
			Mtime: meta.Time{Sec: 1_700_000_000, Nsec: 999_999_999}, Ctime: meta.Time{Sec: 1_700_000_001, Nsec: 1}, Atime: meta.Time{Sec: -1, Nsec: 2},
		},
		Known: plan.Xattrs | plan.Sum, Xattrs: []meta.Xattr{{Name: "user.a", Value: "\x00\xff"}, {Name: "user.b"}}, Sum: plan.Hash{0: 1, 15: 2},
	}
	alike := plan.Inode{Stat: file.Stat, Known: plan.Xattrs}
	alike.Stat.ID.Ino, alike.Stat.Size, alike.Stat.Atime = 7, 8, file.Stat.Mtime
	link := plan.Inode{Stat: meta.Stat{Mode: 0o120777, Ctime: meta.Time{Sec: 3}}, Known: plan.LinkTarget, LinkTarget: "../target"}
	device := plan.Inode{Stat: meta.Stat{Mode: 0o20600, Rdev: 0x103}}
	denied := &fs.PathError{Op: "open", Path: "dir/a", Err: worded{"not allowed", syscall.EACCES}}

	add("paths", &protocol.Paths{Paths: []string{"a", "dir/"}})
	add("decision", &protocol.Decision{GoOn: true})
	add("stop", &protocol.Stop{})
	add("offer", &protocol.Offer{
		Dir: "src", Absolute: "/home/src", Name: "real", File: "a", Kernel: 9, Spot: fsx.Spot{Device: "8:1", Path: "/src"}, Sign: 10, Root: dir, Top: []string{"a", "\xff\n"}, TopIsAll: true,
		Lineage: []operand.Mark{{ID: meta.ID{Dev: 1, Ino: 2}, Ctime: meta.Time{Sec: 3, Nsec: 4}, Served: true}, {}},
	})
	add("owner", &protocol.Owner{IsGroup: true, ID: 100, Name: "users"})
	add("walk-begins", &protocol.WalkBegins{})
	add("listing",
		&protocol.Listing{Dir: 3, Head: &protocol.Head{Parent: 2, Position: 4, Inode: dir, Subdirs: 1, NewDevice: true}, Names: []string{"dir", "a"}},
		&protocol.Listing{Dir: 3, NamesEnd: true, Entries: []protocol.Entry{{Position: 4, Inode: file}, {Position: 1, Inode: alike}, {Position: 2, Inode: link}, {Position: 3, Inode: device}}},
		&protocol.Listing{Dir: 3, Last: true},
		&protocol.Listing{Head: &protocol.Head{Inode: dir, Coverage: source.Listed, IsEmpty: true}},
		&protocol.Listing{Head: &protocol.Head{Inode: dir, Coverage: source.OtherMount}},
		&protocol.Listing{Head: &protocol.Head{Inode: dir, Coverage: source.OtherVolume}},
	)
	add("listing-with-rules",
		&protocol.Listing{Head: &protocol.Head{Inode: dir, Rules: ignore.Found{Repository: true, Files: []ignore.File{{Above: "sub/", Content: "*.o\n"}}}}},
		&protocol.Listing{Head: &protocol.Head{Inode: dir, Rules: ignore.Found{Cache: true}}, Names: []string{"CACHEDIR.TAG"}},
	)
	add("leave", &protocol.Leave{Dir: 3})
	add("walk-failure", &protocol.WalkFailure{Op: "stat", Path: "dir/a", Err: worded{"gone", syscall.ENOENT}})
	add("walk-ends", &protocol.WalkEnds{})
	add("begin", &protocol.Begin{Request: 1, Size: 1000, Data: 300})
	add("content", &protocol.Content{Request: 1, Offset: 700, Data: []byte("bytes")})
	add("reply",
		&protocol.Reply{Request: 1, Inode: file, Size: 5, Grew: true, Digest: protocol.Digest{0: 3, 7: 4}},
		&protocol.Reply{Request: 2, Err: os.NewSyscallError("read", worded{"broken", syscall.EIO})},
	)
	add("answer",
		&protocol.Answer{Number: 1, More: true, Names: []string{"a", "b"}}, &protocol.Answer{Number: 2, Yes: true},
		&protocol.Answer{Number: 3, Inode: &dir}, &protocol.Answer{Number: 4, Err: denied, LostMount: "/mnt"},
	)
	add("walk", &protocol.Walk{Written: []string{"/copy"}})
	add("requests", &protocol.Requests{First: 5, Dir: "dir/sub", Items: []protocol.Request{
		{Name: "a", Xattrs: true}, {Name: "b", LinkTarget: true}, {Name: "c", Sum: true}, {Name: "d", Open: true}, {Name: "e", Content: true}, {Name: "f", ReadHoles: true},
	}})
	sums := delta.Sums(nil).With(make([]byte, delta.SmallBlock), 0)
	add("requests-with-basis", &protocol.Requests{First: 6, Dir: ".", Items: []protocol.Request{
		{Name: "a", Open: true, Content: true, Basis: &delta.Basis{Size: 3000, Overwritten: 1, Seed: 2, BlockSize: delta.SmallBlock, Sums: sums}},
	}})
	add("ask-sums", &protocol.AskSums{Request: 6, First: 7, Count: 8})
	add("sums", &protocol.Sums{Request: 6, Sums: sums.With(bytes.Repeat([]byte("0123456789abcdef"), delta.SmallBlock/16), 9)})
	add("reuse", &protocol.Reuse{Request: 6, Offset: 100, From: 10, Length: 2048})
	add("reply-with-proof", &protocol.Reply{Request: 6, Inode: file, Proof: (*protocol.Proof)(protocol.NewProver().Sum(nil))})
	longSum := file
	longSum.Sum[31] = 3
	add("reply-with-long-sum", &protocol.Reply{Request: 7, Inode: longSum})
	add("abort", &protocol.Abort{Request: 5})
	add("credit", &protocol.Credit{Listing: 1 << 16, Content: 1 << 21})
	add("query",
		&protocol.Query{Number: 1, Topic: protocol.State, Path: "a"}, &protocol.Query{Number: 2, Topic: protocol.Names, Path: "dir"},
		&protocol.Query{Number: 3, Topic: protocol.LeftOut, Path: ".", Like: []string{"A"}}, &protocol.Query{Number: 4, Topic: protocol.MayDelete, Path: "."},
	)

	actions := []protocol.Message{&protocol.Action{Action: event.Action{Path: "a", Type: meta.Symlink, Size: 1, LinkTarget: "b", LinkedTo: "c", FromSnapshot: true}}}
	for _, verb := range []event.Verb{
		event.Copy, event.Mkdir, event.Symlink, event.Mknod, event.Link, event.Repair, event.Backup, event.Delete, event.SkipMount, event.SkipType, event.NotEmpty, event.Move,
		event.Current, event.SkipNewer, event.SkipExisting, event.SkipNew, event.SkipSize,
	} {
		actions = append(actions, &protocol.Action{Action: event.Action{Verb: verb}})
	}
	for _, change := range []plan.Change{
		{Basis: plan.InDest, Size: true, Aspects: meta.Mode, OldType: meta.File, OldSize: 7}, {Basis: plan.InSnapshot, Content: true}, {OldIsNewer: true},
	} {
		actions = append(actions, &protocol.Action{Action: event.Action{Change: change}})
	}
	add("action", append(actions,
		&protocol.Action{Action: event.Action{Source: file.Stat, Leader: event.Leader{Path: "a", Change: plan.Change{OldSetID: 0o4755}}, Removal: event.Removal{Depth: 2}}},
		&protocol.Action{Action: event.Action{Leader: event.Leader{Path: "a", WasSame: true}}}, &protocol.Action{Action: event.Action{Removal: event.Removal{InTheWay: true}}},
	)...)
	add("arrival",
		&protocol.Arrival{Arrival: event.Arrival{Path: "dir/a", Stat: file.Stat, WasThere: true}}, &protocol.Arrival{Arrival: event.Arrival{Path: ".", Stat: dir.Stat, InView: true}})
	add("finding",
		&protocol.Finding{Finding: compare.Finding{Kind: compare.Differs, Path: "a", Detail: "content"}}, &protocol.Finding{Finding: compare.Finding{Kind: compare.Missing}},
		&protocol.Finding{Finding: compare.Finding{Kind: compare.Extra}}, &protocol.Finding{Finding: compare.Finding{Kind: compare.Failed, Err: denied}},
	)
	add("warning", &protocol.Warning{Problem: problem.Problem{Code: problem.MetadataLost, Path: "a", Aspects: meta.Owner | meta.Xattrs, Sentence: "not kept"}})
	failures := []protocol.Message{&protocol.Failure{Err: denied}}
	for _, code := range []problem.Code{
		problem.Changing, problem.DestFull, problem.NoRoom, problem.Locked, problem.Overridable, problem.TooMany, problem.CannotCount, problem.MetadataLost,
		problem.SnapshotUnusable, problem.SubvolumeSkipped, problem.MountNotDeleted, problem.LinkRefused, problem.SameInode, problem.Grew, problem.NewerNotVerified,
		problem.TooOld, problem.Torn, problem.Clobber, problem.ContentDiffered, problem.NoParent,
	} {
		failures = append(failures, &protocol.Failure{Err: worded{"in words", code}})
	}
	add("failure", failures...)
	add("question", &protocol.Question{Doubt: problem.Problem{Sentence: "nothing in common"}})
	progress := []protocol.Message{&protocol.Progress{Reading: event.Reading{Files: 1, Bytes: 2, Moved: 3, Reread: 4, TotalFiles: 5, TotalBytes: 6, Counted: true}}}
	for _, phase := range []event.Phase{event.Flushing, event.Verifying, event.Deleting} {
		m := &protocol.Progress{}
		m.Reading.In[phase], progress = true, append(progress, m)
	}
	add("progress", progress...)
	add("result",
		&protocol.Result{
			Began: true, Dest: operand.Identity{ID: meta.ID{Dev: 1, Ino: 2}, Born: meta.Time{Sec: 3, Nsec: 4}},
			Synced: event.Summary{
				Files: 1, Bytes: 2, Unchanged: 3, Replaced: 4, Deleted: 5, Spared: 6, Linked: 7, Verified: 8, Vanished: 9, Grown: 10, Failed: 11, Moved: 18, Reused: 19, Busy: []string{"dir/a"},
			},
			Checked: compare.Summary{Files: 12, Bytes: 13, Differing: 14, Missing: 15, Extra: 16, Failed: 17},
		},
		&protocol.Result{Err: errors.New("refused")},
		&protocol.Result{Began: true, Synced: event.Summary{Changed: true}}, &protocol.Result{Began: true, Synced: event.Summary{Stopped: true}},
		&protocol.Result{Began: true, Synced: event.Summary{MayPass: true}}, &protocol.Result{Began: true, Synced: event.Summary{MissedNames: true}},
		&protocol.Result{Began: true, Synced: event.Summary{Durable: true}}, &protocol.Result{Began: true, Synced: event.Summary{KnowsFree: true, Free: 20}},
	)
	return all
}

// worded is an error whose words no later release will change.
type worded struct {
	words string
	cause error
}

func (w worded) Error() string { return w.words }
func (w worded) Unwrap() error { return w.cause }

type setting struct {
	name string
	set  func(*protocol.Task)
}

func firstSettings() []setting {
	type task = protocol.Task
	return []setting{
		{"none", func(*task) {}},
		{"compare", func(t *task) { t.Verify = true }},
		{"pull", func(t *task) { t.Pull = true }},
		{"source", func(t *task) { t.Source = "~/a b" }},
		{"dest", func(t *task) { t.Dest = "/copy" }},
		{"resume", func(t *task) { t.Spec.Copying.Resume = true }},
		{"whole-file", func(t *task) { t.Spec.Copying.WholeFiles = true }},
		{"clone", func(t *task) { t.Spec.Copying.Clone = true }},
		{"inplace", func(t *task) { t.Spec.Policy.Existing.InPlace = true }},
		{"detect-renames", func(t *task) { t.Spec.Policy.Moves = plan.ConfirmedMoves }},
		{"host", func(t *task) { t.Host = "me@nas:" }},
		{"progress", func(t *task) { t.Progress = true }},
		{"actions", func(t *task) { t.Actions = true }},
		{"questions", func(t *task) { t.Questions = true }},
		{"rules", func(t *task) { t.Selection.Rules = []protocol.Rule{{Pattern: "*.c", Include: true}, {Pattern: "*"}} }},
		{"files-from", func(t *task) { t.Selection.Listed = true }},
		{"recursive", func(t *task) { t.Selection.Recursive = true }},
		{"one-file-system", func(t *task) { t.Selection.OneFileSystem = true }},
		{"copy-links", func(t *task) { t.Selection.FollowLinks = true }},
		{"numeric-ids", func(t *task) { t.NumericIDs = true }},
		{"strict", func(t *task) { t.Strict = true }},
		{"direct", func(t *task) { t.FromDevice = true }},
		{"require-mount", func(t *task) { t.ServerMounts = []string{"/mnt"} }},
		{"jobs", func(t *task) { t.Spec.Copying.Jobs = 200 }},
		{"dry-run", func(t *task) { t.Spec.DryRun = true }},
		{"mkpath", func(t *task) { t.Spec.Paths.MakeParents = true }},
		{"no-lock", func(t *task) { t.Spec.Locking = job.Shared }},
		{"checksum", func(t *task) { t.Spec.Policy.Compare.Method = plan.ByContent }},
		{"update", func(t *task) { t.Spec.Policy.Existing.KeepNewer = true }},
		{"no-clobber", func(t *task) { t.Spec.Policy.Existing.NoClobber = true }},
		{"link-dest", func(t *task) { t.Spec.Paths.Snapshots = []string{"../1", "../2"} }},
		{"delete", func(t *task) { t.Spec.Policy.Delete.When = plan.After }},
		{"delete-before", func(t *task) { t.Spec.Policy.Delete.When = plan.BeforeKeepingTimes }},
		{"delete-excluded", func(t *task) { t.DeleteExcluded = true }},
		{"force-delete", func(t *task) { t.Spec.Policy.Delete.Force = true }},
		{"max-delete", func(t *task) { t.Spec.Policy.Delete = plan.Deletion{Limited: true, Max: 300} }},
		{"max-delete-0", func(t *task) { t.Spec.Policy.Delete.Limited = true }},
		{"backup-dir", func(t *task) { t.Spec.Paths.BackupDir = "../old" }},
		{"manifest", func(t *task) { t.Spec.Paths.Manifest = "sums" }},
		{"hash", func(t *task) { t.Spec.Hash = "sha256" }},
		{"fsync", func(t *task) { t.Spec.Flush = true }},
		{"verify", func(t *task) { t.Spec.Policy.Compare.ReadBack = true }},
		{"arrivals", func(t *task) { t.Arrivals = true }},
		{"explain", func(t *task) { t.Spec.Policy.Explain = true }},
		{"no-guards", func(t *task) { t.Spec.Guards = job.NoGuards }},
		{"delete-if-directory", func(t *task) { t.Spec.Policy.Delete.IfDirectory = true }},
		{"gitignore", func(t *task) { t.Selection.Ignore.Git = true }},
		{"exclude-caches", func(t *task) { t.Selection.Ignore.Caches = true }},
		{"ignore-existing", func(t *task) { t.Spec.Policy.Skip.Existing = true }},
		{"min-size", func(t *task) { t.Spec.Policy.Skip.Sizes = &plan.SizeRange{Min: 300, Max: math.MaxInt64} }},
		{"max-size", func(t *task) { t.Spec.Policy.Skip.Sizes = &plan.SizeRange{Max: 400} }},
		{"max-size-0", func(t *task) { t.Spec.Policy.Skip.Sizes = &plan.SizeRange{} }},
		{"chown", func(t *task) { t.Chown = "ann:100" }},
		{"chmod", func(t *task) {
			t.Spec.Policy.Override.Modes = []plan.ModeChange{{Clear: 0o7777, Set: 0o755, OnlyDirs: true}, {Clear: 0o22, NoDirs: true}, {Set: 0o111, OnlyIfExecutable: true}}
		}},
		{"snapshot", func(t *task) {
			t.Snapshot = snapshot.Options{Source: "h:/s", NewSource: true, Keep: snapshot.Keep{Last: 2, Daily: 3, Weekly: 4, Monthly: 5, Yearly: 6}}
		}},
		{"keep-other-types", func(t *task) { t.Spec.Policy.Existing.KeepOtherTypes = true }},
		{"omit", func(t *task) { t.Spec.Policy.Keep.Omit = meta.Owner | meta.Xattrs }},
		{"keeping", func(t *task) { t.Spec.Policy.Keep = plan.Keeping{OmitDirTimes: true, Executability: true} }},
		{"keeping-2", func(t *task) { t.Spec.Policy.Keep = plan.Keeping{OmitDirTimes: true, OmitLinkTimes: true} }},
		{"skipping", func(t *task) { t.Spec.Policy.Skip = plan.Skipping{New: true, Devices: true} }},
		{"skipping-2", func(t *task) { t.Spec.Policy.Skip = plan.Skipping{New: true, Symlinks: true} }},
		{"size-only", func(t *task) { t.Spec.Policy.Compare.Method = plan.BySize }},
		{"ignore-times", func(t *task) { t.Spec.Policy.Compare.Method = plan.Never }},
		{"modify-window", func(t *task) { t.Spec.Policy.Compare = plan.Comparison{WholeSeconds: true, Window: 2} }},
		{"foreign-root", func(t *task) { t.Spec.Root.IsForeign = true }},
		{"delete-first", func(t *task) { t.Spec.Policy.Delete.When = plan.Before }},
		{"delete-in-the-way", func(t *task) { t.Spec.Policy.Delete.When = plan.WhenInTheWay }},
		{"delete-by-new-rules", func(t *task) { t.Spec.Policy.Delete.When = plan.AfterByNewRules }},
		{"left", func(t *task) { t.Left = true }},
		{"stay", func(t *task) { t.Stay = true }},
		{"only-refusals", func(t *task) { t.Spec.Guards = job.OnlyRefusals }},
		{"same-dest", func(t *task) {
			t.SameDest = operand.Identity{ID: meta.ID{Dev: 1, Ino: 2}, Born: meta.Time{Sec: 3, Nsec: 4}}
		}},
		{"since", func(t *task) { t.Spec.Partial.Since = &meta.Time{Sec: 5, Nsec: 6} }},
		{"postponed", func(t *task) { t.Spec.Postponed = map[string]bool{"a": true, "dir/b": true} }},
		{"keep", func(t *task) { t.Spec.Keep = []string{"dir/mount"} }},
	}
}
