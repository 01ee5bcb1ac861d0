package rsync

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// format is the form of an item's line, as --out-format gives it.
type format []field

// field is some text, or if it has a letter, an escape such as %-20n, which is its text.
type field struct {
	text         string
	letter       byte
	width, human int
	left         bool
}

func parseFormat(spelled string) (f format) {
	const widest = 4096
	for spelled != "" {
		text, rest, found := strings.Cut(spelled, "%")
		letter := strings.TrimLeft(rest, "'-0123456789")
		if !found || letter == "" {
			return append(f, field{text: spelled})
		}
		modifiers := rest[:len(rest)-len(letter)]
		width, _ := strconv.Atoi(strings.Trim(modifiers, "'-")) // none is 0
		f = append(f, field{text: text}, field{
			text: "%" + modifiers + letter[:1], letter: letter[0],
			width: min(width, widest), human: strings.Count(modifiers, "'"), left: strings.Contains(modifiers, "-"),
		})
		spelled = letter[1:]
	}
	return f
}

func (f format) has(letter byte) bool {
	return slices.ContainsFunc(f, func(part field) bool { return part.letter == letter })
}

func (o *output) render(f format, it *entry) string {
	var line strings.Builder
	for _, part := range f {
		value := o.expand(part, it)
		padding := strings.Repeat(" ", max(part.width-len(value), 0))
		if !part.left {
			value, padding = padding, value
		}
		line.WriteString(value)
		line.WriteString(padding)
	}
	return line.String()
}

// expand leaves an escape that means nothing in a local run as it is, as rsync does.
func (o *output) expand(part field, it *entry) string {
	switch part.letter {
	case 'i':
		return it.itemized
	case 'n':
		return o.name(&it.Action)
	case 'L':
		return o.linkNote(it)
	case 'f':
		return o.escape(o.longName(&it.Action))
	case 'o':
		if it.Verb == event.Delete {
			return "del."
		}
		return "send"
	case 'l':
		return amount(it.Source.Size, part.human)
	case 'b':
		if it.update == '>' && !o.req.Write.DryRun {
			return amount(it.Size, part.human)
		}
		return "0"
	case 'B':
		return permissions(it.Source.Mode)
	case 'U':
		return idIf(o.owner, it.Source.UID, "0")
	case 'G':
		return idIf(o.group, it.Source.GID, "DEFAULT")
	case 'M':
		return time.Unix(it.Source.Mtime.Sec, 0).Format("2006/01/02-15:04:05")
	case 't':
		return time.Now().Format(dateAndTime)
	case 'p':
		return strconv.Itoa(os.Getpid())
	case 'c':
		return "0"
	case 'C': // rsync's way to say that the checksum is not known
		return strings.Repeat(" ", 32)
	case 'm':
		return ""
	case '%':
		return "%"
	}
	return part.text
}

func idIf(kept bool, id uint32, otherwise string) string {
	if !kept {
		return otherwise
	}
	return strconv.FormatUint(uint64(id), 10)
}

// permissions is the "rwxr-xr-x" of a mode.
func permissions(mode uint32) string {
	letters := []byte("rwxrwxrwx")
	for i := range letters {
		if mode&(0o400>>i) == 0 {
			letters[i] = '-'
		}
	}
	for i, special := range [...]string{"sS", "sS", "tT"} {
		if at := 3*i + 2; mode&(0o4000>>i) != 0 {
			letters[at] = special[strings.IndexByte("x-", letters[at])]
		}
	}
	return string(letters)
}

// sourceName spells a path in the destination as its operand did.
func (o *output) sourceName(path string) string {
	if o.start.Renamed != "" {
		return o.start.Renamed
	}
	if o.start.AllAbsolute && path != "." {
		return "/" + path
	}
	return path
}

func (o *output) name(a *event.Action) string {
	name := a.Path
	if a.Verb != event.Delete {
		name = o.sourceName(name)
	}
	if a.Type == meta.Directory {
		name += "/"
	}
	return o.escape(name)
}

// longName starts with the source's directory.
func (o *output) longName(a *event.Action) string {
	roots := o.start.Roots
	if a.Verb == event.Delete || len(roots) == 0 {
		return a.Path
	}
	var long string
	for _, root := range roots {
		long = fsx.Under(root, strings.TrimPrefix(o.sourceName(a.Path), "/"))
		if _, err := os.Lstat(long); err == nil {
			break
		}
	}
	return strings.TrimPrefix(path.Clean(long), "/")
}

func (o *output) linkNote(it *entry) string {
	switch {
	case it.LinkedTo != "":
		return " => " + o.escape(it.LinkedTo)
	case it.LinkTarget != "":
		return " -> " + o.escape(it.LinkTarget)
	}
	return ""
}
