package rsync

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/tree/operand"
)

// farFlags are the flags that work over ringsync's own protocol, each by its last name.
const farFlags = `archive recursive one-file-system links copy-links hard-links perms executability acls xattrs owner group times
omit-dir-times omit-link-times D devices specials filter exclude include exclude-from include-from from0 checksum size-only
ignore-times modify-window update ignore-non-existing ignore-existing min-size max-size link-dest delete delete-before del
delete-delay delete-after delete-excluded max-delete force ignore-errors backup backup-dir dry-run mkpath fsync bwlimit verbose
itemize-changes quiet stats human-readable progress P info numeric-ids compress whole-file protect-args i-r partial inplace
8-bit-output log-format log-file log-file-format outbuf stderr rsh rsync-path timeout time-limit stop-at`

// farCommand is the operands of a command that has one end on another machine.
type farCommand struct {
	host    *request.Host
	pulls   bool
	program string // the far ringsync
	dest    string
	// The source is all that dir holds, or else the named entries in it.
	dir   string
	names []string
}

func isRemote(operand string) bool {
	colon := strings.IndexByte(operand, ':')
	return colon >= 0 && !strings.Contains(operand[:colon], "/")
}

// ownProgram returns the command that starts ringsync, if that is what --rsync-path names.
func ownProgram(spelled string) (program string, ok bool) {
	words := strings.Fields(strings.TrimSuffix(strings.TrimSpace(spelled), " rsync"))
	if len(words) == 0 {
		return "", false
	}
	last := &words[len(words)-1]
	*last = strings.TrimSuffix(*last, "-rsync")
	return strings.Join(words, " "), path.Base(*last) == "ringsync"
}

// readFar returns nil for a command that is all local.
func (c *command) readFar() (*farCommand, error) {
	at := slices.IndexFunc(c.operands, isRemote)
	program, isOwn := ownProgram(c.reaching.program)
	switch {
	case isRemote(c.filesFrom):
		return nil, needsRsync("the remote list " + text.Quote(c.filesFrom))
	case at < 0:
		return nil, nil
	case !isOwn:
		return nil, refuse(exitUnsupported, text.Quote(c.operands[at])+" is remote: install rsync, pass --rsync-path=ringsync, or for a local name write "+text.Quote("./"+c.operands[at]))
	case len(c.operands) < 2:
		return nil, needsRsync("listing a remote directory")
	}
	if err := c.checkFarFlags(); err != nil {
		return nil, err
	}
	far := &farCommand{program: program}
	return far, far.readOperands(c.operands, c.recursive.on)
}

func needsRsync(what string) error { return badFlag(what, errUnsupported) }

func (c *command) checkFarFlags() error {
	for _, name := range c.given {
		if !slices.Contains(strings.Fields(farFlags), name) || name == "backup" && c.backupDir == "" {
			return needsRsync(argv.Spell(name) + " with a remote operand")
		}
	}
	for _, rule := range c.rules {
		if rule.name == "filter" && !strings.HasPrefix(rule.value, "+ ") && !strings.HasPrefix(rule.value, "- ") {
			return needsRsync("--filter=" + rule.value + " with a remote operand")
		}
	}
	return nil
}

func (f *farCommand) readOperands(operands []string, recursive bool) (err error) {
	last := len(operands) - 1
	if f.host, f.dest, err = splitOperand(operands[last]); err != nil {
		return needsRsync(operands[last]) // a daemon, probably
	}
	f.pulls = f.host == nil
	for i, spelled := range operands[:last] {
		host, source, err := splitOperand(spelled)
		if f.pulls && i == 0 {
			f.host = host
		}
		switch dir, name := operand.Split(source); {
		case err != nil, f.pulls && strings.ContainsAny(source, "*?["):
			return needsRsync(spelled)
		case host != nil && !f.pulls:
			return refusal{errors.New("the source and destination cannot both be remote"), exitUsage}
		case f.pulls && (host == nil || f.host == nil || *host != *f.host), i > 0 && dir != f.dir,
			last > 1 && endsAsDirectory(source):
			return needsRsync("sources from several places, with a remote operand")
		case !recursive && (endsAsDirectory(source) || last > 1):
			return needsRsync("more than one file without -r, with a remote operand")
		case endsAsDirectory(source) || source == "~":
			f.dir = source
		case !f.pulls && last == 1 && isSpecial(source) && !endsAsDirectory(f.dest):
			return needsRsync("a lone symlink or special file that may be renamed, with a remote operand")
		default:
			f.dir, f.names = dir, append(f.names, name)
		}
	}
	return nil
}

func isSpecial(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func splitOperand(spelled string) (*request.Host, string, error) {
	at, err := request.Parse(spelled)
	if !at.IsFar() {
		return nil, spelled, err
	}
	return &at.Host, cmp.Or(string(at.Path), "."), nil
}
