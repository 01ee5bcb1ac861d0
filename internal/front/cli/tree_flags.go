package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/content/digest"
	"ringsync/internal/model/chmod"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// This file is the flags of the commands that work on trees. Most rows set a field of the request, and that is all a flag needs.

const (
	inSync     commands = 1 << request.Sync
	inDiff     commands = 1 << request.Diff
	inVerify   commands = 1 << request.Verify
	inMove     commands = 1 << request.Move
	inSnapshot commands = 1 << request.Snapshot
	inWatch    commands = 1 << request.Watch
	inHash     commands = 1 << request.Hash
	inScan     commands = 1 << request.Scan

	syncing    = inSync | inWatch
	copying    = syncing | inMove | inSnapshot
	onTwoTrees = copying | inDiff | inVerify
)

// These headings also name their rows.
const (
	choosingHeading = "Choosing entries:"
	keepingHeading  = "Removing old snapshots:"
	reachingHeading = "With [user@]host:path as an operand:"
)

// flagsOf returns one command's rows, in the order of its help.
func (o *options) flagsOf(op request.Op) []cli.Flag {
	if o.rows == nil {
		o.rows = slices.Concat(o.choosing(), o.deciding(), o.running(), o.deleting(), o.proving(), o.keeping(), o.tending(), o.reaching(), o.reusing(), o.tuning(), o.habits())
	}
	var rows []*flag
	for _, f := range o.rows {
		if f.commands&(1<<op) != 0 {
			rows = append(rows, f)
		}
	}
	return table(rows...)
}

func (o *options) choosing() []*flag {
	chosen := &o.req.Select
	rule := func(name, usage string) *flag {
		return parsed(name, usage, func(value string) error { o.rules = append(o.rules, ruleFlag{name, value}); return nil }).repeated()
	}
	return under(choosingHeading, onTwoTrees|inHash|inScan,
		rule("exclude", "leave out what matches `PATTERN`; the first matching rule wins"),
		rule("include", "keep what matches `PATTERN`, whatever later rules say"),
		rule("exclude-from", "read exclude patterns from `FILE` (- for standard input)"),
		rule("include-from", "read include patterns from `FILE`"),
		on("gitignore", "leave out what .gitignore files and .git/info/exclude ignore", &chosen.Git),
		on("exclude-caches", "leave out what a directory with a CACHEDIR.TAG holds", &chosen.Caches),
		words("exclude-if-present", "leave out what a directory holds if `NAME` is in it, such as .nobackup", &chosen.Markers),
		word("files-from", "take only the paths listed in `FILE`", &o.filesFrom),
		on("recursive r", "with --files-from, take all that listed directories hold", &o.recursive),
		on("from0 0", "entries in lists end in a NUL byte", &o.from0),
		on("one-file-system x", "do not enter other mounts", &chosen.OneFileSystem),
		on("copy-links L", "follow the source's symlinks", &chosen.FollowLinks),
	)
}

func (o *options) deciding() []*flag {
	policy, write := &o.req.Policy, &o.req.Write
	sizes := &plan.SizeRange{Max: math.MaxInt64}
	var least, most string
	limit := func(typed *string) func(string) error {
		return func(value string) error {
			if *typed, policy.Skip.Sizes = value, sizes; sizes.Min > sizes.Max {
				return fmt.Errorf("--min-size %s and --max-size %s contradict each other", text.Quote(least), text.Quote(most))
			}
			return nil
		}
	}
	return append(under("Telling what has changed:", syncing,
		on("ignore-existing", "leave each file that DST has already as it is", &policy.Skip.Existing).without("update checksum no-clobber inplace"),
		size("min-size", "pass over files that are smaller than `SIZE`", &sizes.Min, 1).then(limit(&least)).in(copying|inDiff),
		size("max-size", "pass over files that are larger than `SIZE`", &sizes.Max, 1).then(limit(&most)).in(copying|inDiff),
		do("checksum c", "compare content instead of times", func() { policy.Compare.Method = plan.ByContent }).in(syncing|inSnapshot|inDiff),
		on("update u", "keep files that are newer in DST", &policy.Existing.KeepNewer),
		on("overwrite", "go on at a conflict, and lose what DST has there", &policy.Existing.Overwrite).without("no-clobber"),
		on("no-clobber", "fail where DST has other content under the same name", &policy.Existing.NoClobber).
			without("update delete delete-before delete-excluded backup-dir inplace"),
		words("link-dest", "hard-link files that are unchanged in `DIR` (relative to DST)", &write.LinkDests).then(func(string) error {
			return atMost("link-dest", len(write.LinkDests), request.MaxLinkDests)
		}),
	), under("Changing the copies:", syncing,
		&flag{names: "chmod", usage: "change modes by `LIST`, such as D755,F644 or go-w", repeats: true, set: func(list string) error {
			changes, err := chmod.Parse(list, fsx.Umask())
			if err != nil {
				return fmt.Errorf("--chmod: %w", err)
			}
			policy.Override.Modes = append(policy.Override.Modes, changes...)
			return nil
		}},
		word("chown", "give the copies to `USER:GROUP`, to USER or to :GROUP", &write.Chown),
		on("adopt-dst", "give DST itself the owner and mode of SRC, even if it was there before", &write.Root.Adopt).in(syncing|inMove|inDiff),
		on("trust-source", "in a pull as root, keep set-user-ID programs and devices usable by others", &write.TrustSource).in(syncing|inMove|inSnapshot|inDiff),
		on("drop-xattrs", "remove a source even if DST cannot hold its xattrs or ACLs", &o.req.Move.DropXattrs).in(inMove),
	)...)
}

func atMost(name string, given, most int) error {
	if given > most {
		return fmt.Errorf("--%s may be given at most %d times", name, most)
	}
	return nil
}

func (o *options) running() []*flag {
	req := &o.req
	return under("Running:", syncing,
		on("dry-run n", "print what would be done, and change nothing", &req.Write.DryRun).in(copying&^inWatch),
		on("verbose v", "print each change as it is made", &o.verbose).in(copying),
		on("quiet q", "print errors only", &o.quiet).without("verbose").in(copying),
		on("quiet q", "print errors only; the exit code tells the rest", &o.quiet).in(inDiff),
		on("quiet q", "leave out the summary", &o.quiet).in(inVerify),
		on("quiet q", "print no summary and no warnings", &o.quiet).in(inHash),
		jsonFlag(o.term).in(onTwoTrees|inHash|inScan),
		on("no-progress", "do not show progress on a terminal", &o.noProgress).in(onTwoTrees|inHash|inScan),
		word("log-file", "append each change, warning and error to `FILE`, with its time", &o.logFile),
		on("mkpath", "create the missing parents of DST", &req.Write.MakeParents).in(copying&^inSnapshot),
		on("mkpath", "create the missing parents of DIR", &req.Write.MakeParents).in(inSnapshot),
		do("no-lock", "run even if another run is writing to DST", func() { req.Write.Locking = request.NoLock }),
		words("require-mount", "refuse to start unless `PATH` is a mount point", &req.Mounts).in(copying),
		words("forget-disk", "go on without the disk that belongs at `PATH`, now and in later runs", &req.GoneDisks).in(copying),
		words("forget-disk", "go on without the disk that belongs at `PATH`, in this run", &req.GoneDisks).in(inDiff|inVerify),
		word("into", "put each SRC under its own name in `DST`, even if there is only one", &o.into).in(onTwoTrees),
		words("also", "copy to `DST2` as well, and read SRC once; may be repeated", &o.also).without("io-stats trace timeline").in(inSync).then(func(string) error {
			return atMost("also", len(o.also), request.MaxDests-1)
		}),
		parsed("rescan", "look at the whole tree every `TIME`, such as 30s or 1h; 0 is never (default: 10m)", func(value string) (err error) {
			rescan := &req.Watch.Rescan
			if *rescan, err = time.ParseDuration(value); err != nil || *rescan != 0 && *rescan < 100*time.Millisecond {
				return errors.New("expected 0, or a time from 100ms up, such as 30s or 1h")
			}
			return nil
		}).in(inWatch),
		on("overwrite", "replace a file in DST that has other content", &req.Move.Overwrite).in(inMove),
		on("new-source", "go on though the snapshots in DIR are of another path or machine", &req.Snapshot.NewSource).in(inSnapshot),
	)
}

func (o *options) deleting() []*flag {
	const deletes = "delete delete-before delete-excluded"
	deletion := &o.req.Policy.Delete
	after := func() { deletion.When = cmp.Or(deletion.When, plan.After) }
	return under("Deleting and keeping:", syncing,
		do("delete", "delete from DST what SRC lacks", after),
		do("delete-before", "like --delete, but first, to make room; a moved file has no copy meanwhile", func() { deletion.When = plan.BeforeKeepingTimes }),
		do("delete-excluded", "like --delete, and delete excluded entries too", after).noting(&o.req.Select.DeleteExcluded),
		on("force-delete", "delete even where the command looks like a mistake", &deletion.Force).with(deletes),
		number("max-delete", "change nothing if more than `N` entries would be deleted", &deletion.Max, 0, math.MaxInt64).noting(&deletion.Limited).with(deletes),
		word("backup-dir", "keep what is overwritten or deleted in `DIR` (relative to DST)", &o.req.Write.BackupDir),
	)
}

func (o *options) proving() []*flag {
	const hashes = "the manifest's hash, by `NAME`: xxh128 (default), sha256, sha512, sha1, md5 or blake3"
	req := &o.req
	hash := func(usage string) *flag {
		return parsed("hash", usage, func(name string) (err error) { req.Hash, err = digest.Parse(name); return err }).noting(&req.HashIsChosen)
	}
	return under("Proof:", syncing,
		on("no-fsync", "do not wait for the disk, for a scratch copy", &req.Write.NoFlush).without("fsync verify"),
		on("fsync", "also flush the files that were there already", &req.Write.FlushKept),
		on("verify", "flush every file, and read it back from the device", &req.Policy.Compare.ReadBack),
		on("verify", "read every file back from the device", &req.Policy.Compare.ReadBack).in(inSnapshot),
		word("manifest", "save the hash of every file in `FILE`", &req.Write.Manifest),
		hash(hashes).with("manifest"),
		on("strict", "also fail on extra entries and on metadata", &req.Verify.Strict).in(inVerify),
		word("manifest", "check DIR against the hashes in `FILE` (- for standard input)", &o.checkedAgainst).in(inVerify),
		hash("require the manifest's hash to be `NAME`").with("manifest").in(inVerify),
		word("output o", "save the manifest in `FILE` (default: standard output)", &req.Write.Manifest).in(inHash),
		hash(hashes).in(inHash),
		on("direct", "read from the device, past the page cache", &req.Copy.Direct).in(inHash),
		on("direct", "read from the device, past the page cache, as verify always does", &req.Copy.Direct).in(inVerify),
	)
}

func (o *options) keeping() []*flag {
	keep := &o.req.Snapshot.Keep
	count := func(name, usage string, field *int) *flag {
		return parsed(name, usage, func(value string) (err error) {
			if value == "unlimited" {
				*field = request.Unlimited
			} else if *field, err = strconv.Atoi(value); err != nil || *field < 0 || *field > request.Unlimited {
				return errors.New("expected a whole number from 0 up, or unlimited")
			}
			return nil
		}).noting(&o.hasKeep)
	}
	return under(keepingHeading, inSnapshot,
		count("keep-last", "keep the last `N` snapshots; each --keep flag also takes 'unlimited'", &keep.Last),
		count("keep-hourly", "keep the newest of each of the last `N` hours that have one", &keep.Hourly),
		count("keep-daily", "keep the newest of each of the last `N` days that have one", &keep.Daily),
		count("keep-weekly", "keep the newest of each of the last `N` weeks that have one", &keep.Weekly),
		count("keep-monthly", "keep the newest of each of the last `N` months that have one", &keep.Monthly),
		count("keep-yearly", "keep the newest of each of the last `N` years that have one", &keep.Yearly),
		parsed("keep-within", "keep all from the `SPAN` before the newest, such as 30d, 12h or 1y6m", func(value string) (err error) {
			keep.Within, err = request.ParseSpan(value)
			return err
		}).noting(&o.hasKeep),
		on("release", "let go of a snapshot that is held since the source lost files or a disk", &o.req.Snapshot.Release),
	)
}

func (o *options) reaching() []*flag {
	login := &o.req.Login
	return under(reachingHeading, onTwoTrees|inHash|inScan,
		word("rsh e", "log in with `COMMAND`, such as 'ssh -p 2222' (default: $RINGSYNC_RSH, or ssh)", &o.rsh),
		word("remote-path", "run `COMMAND` there as ringsync, such as /opt/bin/ringsync", &login.Program),
		on("sudo", "run the far ringsync as root, by a sudo that needs no password", &login.Sudo),
		on("no-upload", "do not put a copy of ringsync on a host that has none", &login.NoUpload),
		parsed("timeout", "give up after `TIME` of silence, such as 30 or 5m; 0 is never (default: 60s)", func(value string) (err error) {
			if _, err := strconv.ParseFloat(value, 64); err == nil {
				value += "s"
			}
			if login.Timeout, err = time.ParseDuration(value); err != nil || login.Timeout != 0 && login.Timeout < request.ShortestTimeout {
				return fmt.Errorf("expected 0, or a time from %v up, such as 30 or 5m", request.ShortestTimeout)
			}
			login.FirstTimeout = login.Timeout
			return nil
		}),
		number("retries", "after a lost connection, give up once `N` tries in a row gain nothing (default: 5)", &login.Retries, 0, 1<<20).in(onTwoTrees&^inWatch|inHash|inScan),
		on("numeric-ids", "match users and groups by number, not by name", &o.req.Write.NumericIDs).in(onTwoTrees),
	)
}

func (o *options) reusing() []*flag {
	req := &o.req
	return under("Using what is there already:", syncing,
		on("no-resume", "keep no partial file when the copy of a large file is interrupted", &req.Copy.NoResume).in(syncing|inSnapshot),
		on("whole-file", "send all of a changed file, and do not start it as a reflink of its old copy", &req.Copy.WholeFiles).in(syncing|inSnapshot),
		on("inplace", "write changed blocks into the old file; until that ends, the file is neither old nor new", &req.Policy.Existing.InPlace),
		do("detect-renames", "find renamed files in DST by content (default: over SSH, and in watch --delete)", func() { req.Policy.FindRenames = plan.ConfirmedRenames }).
			without("no-detect-renames delete-before"),
		on("no-detect-renames", "copy a renamed file again", &req.Copy.NoRenames),
	)
}
