package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"ringsync/engine"
	"ringsync/internal/model/text"
)

// Contenders come in groups, which --only can name.
const (
	engines = "engines"
	ladder  = "ladder"
	jobs    = "jobs"
	peers   = "peers"
)

// reference is the contender that ratios are taken against: ringsync with no flags.
const reference = "ringsync"

// unflushed is the contender that leaves its copy in memory, as most peers do.
const unflushed = "no-fsync"

// twoCopies is the contender that makes a second copy, whose path ends in secondCopy.
const twoCopies, secondCopy = "two-copies", "-second"

// contender is one command that is timed.
type contender struct {
	name, group string
	argv        []string // SRC and DST stand for the operands; remoteCommand knows more such words
	ring        *engine.Options
}

func (c contender) command(src, dest string) []string {
	argv := slices.Clone(c.argv)
	for i, arg := range argv {
		if rest, ok := strings.CutPrefix(arg, "SRC"); ok {
			argv[i] = src + rest
		} else if rest, ok := strings.CutPrefix(arg, "DST"); ok {
			argv[i] = dest + rest
		}
	}
	return argv
}

// flushes reports whether the command's copy is on the disk when it ends.
func (c contender) flushes() bool {
	return slices.Contains(c.argv, "--fsync") || c.group != peers && c.name != unflushed
}

func newContender(name, group, command string) contender {
	c := contender{name: name, group: group, argv: strings.Fields(command)}
	if strings.Contains(command, "uring") {
		c.ring = &engine.Options{}
		if strings.Contains(command, "--sqpoll") {
			c.ring.With = engine.SQPoll
		}
	}
	return c
}

// allContenders returns the commands that a mode can time. In the ladder group,
// each adds one feature to the one before.
func allContenders(mode Mode) []contender {
	switch mode {
	case Update, Busy:
		return []contender{
			newContender(reference, engines, "ringsync sync SRC DST"), newContender(unflushed, engines, "ringsync sync SRC DST --no-fsync"),
			newContender("rsync", peers, "rsync -a SRC/ DST/"), newContender("rsync-fsync", peers, "rsync -a --fsync SRC/ DST/"),
		}
	case Unchanged, UnchangedCold:
		return append([]contender{
			newContender(reference, engines, "ringsync sync SRC DST"), newContender("rsync", peers, "rsync -a SRC/ DST/"),
			newContender("as-rsync", engines, "ringsync rsync -a SRC/ DST/"),
			newContender("as-diff", engines, "ringsync diff SRC DST"),
			newContender("rsync-HAX", peers, "rsync -aHAX SRC/ DST/"), // which checks as much as ringsync does
		}, fixedJobs()...)
	case Snapshot, SnapshotRemove, SnapshotCheck:
		return snapshotContenders(mode)
	case Hash:
		return []contender{
			newContender(reference, engines, "ringsync hash --hash sha256 SRC"), newContender("xxh128", engines, "ringsync hash SRC"),
			newContender("sha256sum", peers, "find SRC -type f -exec sha256sum {} +"),
		}
	case SlowSource:
		return []contender{
			newContender(reference, engines, "ringsync sync SRC DST"), newContender(twoCopies, engines, "ringsync sync SRC DST --also DST"+secondCopy),
			newContender("cp", peers, "cp -a SRC DST"), newContender("rsync", peers, "rsync -a SRC/ DST/"),
		}
	case InPlace:
		return []contender{
			newContender(reference, engines, "ringsync sync --inplace SRC DST"),
			newContender("rsync", peers, "rsync -a --inplace --no-whole-file SRC/ DST/"),
		}
	case RemoteRenamed:
		return remoteContenders("--delete SRC HOST:DST", "--delete SRC/ HOST:DST/")
	case Remote, RemoteUnchanged, RemoteAES, RemoteBlocks, RemoteInsert, RemoteDense, RemoteShuffled, RemoteReplaced:
		return remoteContenders("SRC HOST:DST", "SRC/ HOST:DST/")
	case RemotePull:
		return remoteContenders("HOST:SRC DST", "HOST:SRC/ DST/")
	case Verify:
		return []contender{
			newContender(reference, engines, "ringsync verify SRC DST"),
			newContender("diff", peers, "diff -rq --no-dereference SRC DST"), newContender("rsync", peers, "rsync -anc SRC/ DST/"),
		}
	}
	const ring = "ringsync sync SRC DST --engine uring"
	return append([]contender{
		newContender(reference, engines, "ringsync sync SRC DST"),
		newContender(unflushed, engines, "ringsync sync SRC DST --no-fsync"),
		newContender("rw", engines, "ringsync sync SRC DST --engine rw"),
		newContender("uring", engines, ring),
		newContender("kernel", engines, "ringsync sync SRC DST --engine kernel"),
		newContender("uring-direct", engines, ring+" --direct"),
		newContender("as-rsync", engines, "ringsync rsync -a SRC/ DST/"),
		newContender("rw+readahead", ladder, "ringsync sync SRC DST --engine rw --readahead"),
		newContender("ring", ladder, ring+" --ring-features none"),
		newContender("ring+buffers", ladder, ring+" --ring-features buffers"),
		newContender("ring+taskrun", ladder, ring+" --ring-features buffers,taskrun"),
		newContender("ring+workers", ladder, ring+" --ring-features buffers,taskrun,workers"),
		newContender("ring+files", ladder, ring+" --ring-features buffers,taskrun,workers,files"),
		newContender("ring+sqpoll", ladder, ring+" --ring-features buffers,workers,files --sqpoll"),
		newContender("cp", peers, "cp -a SRC DST"),
		newContender("rsync", peers, "rsync -a SRC/ DST/"),
		newContender("xcp", peers, "xcp -r SRC DST"),
		newContender("rclone", peers, "rclone copy --config /dev/null --links --metadata --create-empty-src-dirs SRC DST"),
	}, fixedJobs()...)
}

// remoteContenders include rsync with its whole list sent first, which saves it round trips.
func remoteContenders(operands, rsyncOperands string) []contender {
	return []contender{
		newContender(reference, engines, "ringsync sync -e RSH --remote-path SELF "+operands),
		newContender(unflushed, engines, "ringsync sync --no-fsync -e RSH --remote-path SELF "+operands),
		newContender("rsync", peers, "rsync -a -e RSH "+rsyncOperands),
		newContender("rsync-noinc", peers, "rsync -a --no-inc-recursive -e RSH "+rsyncOperands),
		newContender("rsync-z-noinc", peers, "rsync -az --no-inc-recursive -e RSH "+rsyncOperands),
	}
}

// fixedJobs are what ringsync's own choice of -j is compared with.
func fixedJobs() []contender {
	var fixed []contender
	for _, n := range []string{"1", "4", "16", "64"} {
		fixed = append(fixed, newContender("j"+n, jobs, "ringsync sync SRC DST -j "+n))
	}
	return fixed
}

func checkNames(names []string, modes []Mode) error {
	known := []string{engines, ladder, jobs, peers}
	var all []contender
	for _, mode := range modes {
		all = append(all, allContenders(mode)...)
	}
	for _, c := range all {
		if !slices.Contains(known, c.name) {
			known = append(known, c.name)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--only %s: these modes have no such command or group; choose from %s", text.Quote(name), strings.Join(known, ", "))
		}
	}
	return nil
}

// contenders returns those that were asked for and can run here. The reference always runs.
func (s *session) contenders(mode Mode) []contender {
	var chosen []contender
	for _, c := range allContenders(mode) {
		if len(s.Only) > 0 && c.name != reference && !slices.Contains(s.Only, c.name) && !slices.Contains(s.Only, c.group) {
			continue
		}
		var err error
		if c.group != peers {
			c.argv[0] = s.Program
		} else if _, err = exec.LookPath(c.argv[0]); err != nil {
			err = fmt.Errorf("%s is not installed", c.argv[0])
		}
		if c.ring != nil {
			_, err = engine.Check("uring", *c.ring)
		}
		if err != nil {
			s.Progress(fmt.Sprintf("leaving out %s: %v", c.name, err))
			continue
		}
		chosen = append(chosen, c)
	}
	for _, path := range s.Also {
		chosen = append(chosen, contender{name: text.Quote(path), group: peers, argv: append([]string{path}, chosen[0].argv[1:]...)})
	}
	return chosen
}
