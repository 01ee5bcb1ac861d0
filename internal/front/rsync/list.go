package rsync

import (
	"fmt"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
)

// listed holds one line of --list-only.
func (o *output) listed(a event.Action) {
	st, path, note := &a.Source, a.Path, ""
	if a.Type == meta.Symlink && o.links {
		note = " -> " + o.escape(a.LinkTarget)
	}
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
