package rsync

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/operand"
	"ringsync/internal/wording"
)

// errorLine puts a failure in rsync's shape. Every line ends in an errno, even a
// refusal: Back In Time takes nothing else for a failure, whatever the exit code.
func (o *output) errorLine(err error) string {
	errno, worded := errnoOf(err), wording.Error(err)
	message := text.Error(worded)
	if errors.Is(err, problem.NotEmpty) {
		message += ", and --force removes it alone"
	}
	if o.command != nil && o.req.Policy.Delete.When.IsAfter() && (errors.Is(err, problem.DestFull) || errors.Is(err, problem.NoRoom)) {
		message += "; --delete-before makes room first"
	}
	if entry, ok := errors.AsType[*fs.PathError](worded); ok {
		if why, found := strings.CutPrefix(message, entry.Op+" "+text.Quote(entry.Path)+": "); found {
			message = o.attempt(entry)
			if why = strings.TrimLeft(strings.TrimPrefix(why, errno.Error()), ":; "); why != "" {
				message += ": " + why
			}
		}
	}
	reason := errno.Error()
	return fmt.Sprintf("rsync: %s: %s (%d)", strings.TrimSuffix(message, ": "+reason), strings.ToUpper(reason[:1])+reason[1:], int(errno))
}

// attempt says what failed, in rsync's words where it has some.
func (o *output) attempt(entry *fs.PathError) string {
	side := o.side(entry)
	path, err := filepath.Abs(entry.Path)
	if err != nil || o.command != nil && (side == "sender" && o.req.Source().IsFar() || side == "receiver" && o.req.Dest().IsFar()) {
		path = filepath.Clean(entry.Path)
	}
	quoted := `"` + o.escape(path) + `"`
	switch {
	case entry.Op == "read":
		return "[sender] read errors mapping " + quoted
	case entry.Op == "lstat", entry.Op == "stat":
		return "[sender] link_stat " + quoted + " failed"
	case entry.Op == "open source":
		return "[sender] change_dir " + quoted + " failed"
	case entry.Op == "list", entry.Op == "open" && operand.IsDirectory(path):
		return "[" + side + "] opendir " + quoted + " failed"
	case entry.Op == "open" && side == "sender":
		return "[sender] send_files failed to open " + quoted
	case entry.Op == "write":
		return "[receiver] write failed on " + quoted
	}
	return "[" + side + "] " + entry.Op + " " + quoted + " failed"
}

// side names the process of rsync that would have met a path.
func (o *output) side(entry *fs.PathError) string {
	switch {
	case slices.Contains([]string{"read", "lstat", "stat", "open source"}, entry.Op):
		return "sender"
	case o.stop == nil:
		return "receiver"
	}
	if inside, err := filepath.Rel(o.start.Dest, entry.Path); err != nil || !filepath.IsLocal(inside) || o.req.Select.Rsync.ListOnly {
		return "sender"
	}
	return "receiver"
}

// errnoOf returns the system's reason, or for one of our own, the nearest.
func errnoOf(err error) unix.Errno {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	if p, ok := errors.AsType[*problem.Problem](err); ok && p.Code == problem.BackupFailed && p.Err != nil {
		return errnoOf(p.Err)
	}
	if entry, ok := errors.AsType[*fs.PathError](err); ok && entry.Op == "stat" { // the walk's own word for a missing operand
		return unix.ENOENT
	}
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case errors.Is(err, problem.RuleUnsupported), refused.code == exitUnsupported:
		return unix.EOPNOTSUPP
	case refused.code == exitTimeout:
		return unix.ETIMEDOUT
	case refused.code == exitLostLink, refused.code == exitNoLogin:
		return unix.ENOTCONN
	case errors.Is(err, problem.NoParent), errors.Is(err, fs.ErrNotExist):
		return unix.ENOENT
	case refused.code == exitNoThreads, errors.Is(err, problem.Changing):
		return unix.EAGAIN
	case isRefusal, errors.Is(err, problem.BadRule):
		return unix.EINVAL
	case errors.Is(err, problem.NoRoom):
		return unix.ENOSPC
	case errors.Is(err, problem.NotEmpty), errors.Is(err, problem.HoldsProtected):
		return unix.ENOTEMPTY
	case errors.Is(err, problem.NotADirectory):
		return unix.ENOTDIR
	}
	return unix.EPERM
}

// lastLine calls vanished files a warning, since scripts take the word "error" for a failed backup.
func lastLine(code int) string {
	kind := "error"
	if code == exitVanished {
		kind = "warning"
	}
	return fmt.Sprintf("rsync %s: %s (code %d) [ringsync]", kind, meaning(code), code)
}
