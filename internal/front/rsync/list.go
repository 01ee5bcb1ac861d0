package rsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/filter"
	"ringsync/walk"
)

// list is --list-only. It walks the sources, and never looks at the destination.
func list(ctx context.Context, c *command, in *lines.Inputs, rules *filter.Rules, out *output) (int, error) {
	if len(c.operands) == 1 {
		c.operands = append(c.operands, "") // gather passes over the last
	}
	t, err := gather(c, in, rules, out)
	if err != nil {
		return 0, err
	}
	if out.begin(t); len(t.sources) > 0 {
		walker, err := walk.New[struct{}](t.selection(c))
		if err != nil {
			return 0, err
		}
		defer walker.Close()
		walker.Run(ctx, lister{out, t})
	}
	out.release()
	out.sayTotals()
	return out.failedWith, nil
}

// lister is the visitor of a walk with one goroutine.
type lister struct {
	out      *output
	transfer *transfer
}

func (l lister) Enter(dir *walk.Dir, _ struct{}) (struct{}, bool) {
	if dir.Path != "." {
		l.add(dir.Path, &dir.Stat, "")
	} else if st := new(unix.Stat_t); l.transfer.top != "" && unix.Stat(l.transfer.top, st) == nil {
		l.add(".", st, "")
	}
	return struct{}{}, true
}

func (l lister) Visit(entry *walk.Entry, _ struct{}) {
	path, note := fsx.Join(entry.Dir.Path, entry.Name), ""
	if fsx.IsSymlink(&entry.Stat) && l.out.links {
		target, err := fsx.At(entry.FD, entry.Name).Readlink()
		if err != nil {
			l.Fail(&fs.PathError{Op: "readlink", Path: path, Err: err}, entry.Source)
			return
		}
		note = " -> " + l.out.escape(target)
	}
	l.add(path, &entry.Stat, note)
}

func (l lister) Fail(err *fs.PathError, source int) {
	if !errors.Is(err, os.ErrNotExist) { // what has vanished is rightly not listed
		l.out.failure(problem.Entry(err.Op, fsx.Under(l.transfer.sources[source].Root, err.Path), err.Err))
	}
}

func (lister) Visited(struct{}) {}
func (lister) Leave(struct{})   {}
func (lister) Idle()            {}

func (l lister) add(path string, found *unix.Stat_t, note string) {
	o, st := l.out, fsx.Portable(found)
	o.totals.find(&st)
	width := 14
	if o.human == 0 {
		width = 11
	}
	line := fmt.Sprintf("%c%s %*s %s %s", typeLetter(st.Type()), permissions(st.Mode), width, o.amount(st.Size),
		time.Unix(st.Mtime.Sec, 0).Format(dateAndTime), o.escape(o.sourceName(path)))
	o.hold(record{key: entryKey(path, st.IsDir()), printed: line + note})
}

// typeLetter is as ls has it. Linux numbers the types in the top four bits of a mode.
func typeLetter(fileType meta.Type) byte { return "?pc?d?b?-?l?s???"[fileType>>12] }
