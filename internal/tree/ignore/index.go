package ignore

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// Git ignores nothing that it tracks. Its index lists that, in the format of gitformat-index(5).

const (
	indexFile = "index"
	// maxIndexSize bounds the file, and the paths that it expands to.
	maxIndexSize = 1 << 30
)

var errBadIndex = errors.New("it is damaged, larger than 1 GiB, or of an unknown version; git status may say more")

// tracked is a repository's index, as seen from one of its directories.
type tracked struct {
	paths []string // sorted, from the top of the repository
	// below and above turn a path of the walk into such a path, as in a layer.
	below, above string
}

// in yields the name of each tracked entry of a directory, and whether it holds more of them.
func (t tracked) in(dirPath string, yield func(name string, isDir bool)) {
	prefix := t.above + strings.TrimPrefix(strings.TrimPrefix(dirPath+"/", "./"), t.below)
	at, _ := slices.BinarySearch(t.paths, prefix)
	for at < len(t.paths) && strings.HasPrefix(t.paths[at], prefix) {
		name, _, isDir := strings.Cut(t.paths[at][len(prefix):], "/")
		yield(name, isDir)
		if at++; isDir {
			at, _ = slices.BinarySearch(t.paths, prefix+name+string(rune('/'+1)))
		}
	}
}

// readIndex returns the sorted paths that the repository in own tracks. A submodule's ends in a slash.
func (f *Filter) readIndex(own int) (all []string, err error) {
	f.consult(own, indexFile)
	// An index that is split has most of its entries in a second file.
	for name, files := indexFile, 0; name != "" && files < 2; files++ {
		content, err := readStart(own, name, f.followsLinks(), maxIndexSize+1)
		if err != nil || content == "" {
			return all, err
		}
		paths, shared, ok := parseIndex(content, 20)
		if !ok { // the index does not say whether its hashes are SHA-1 or SHA-256
			paths, shared, ok = parseIndex(content, 32)
		}
		if !ok {
			return nil, unreadable(name, errBadIndex)
		}
		all, name = append(all, paths...), shared
		slices.Sort(all)
	}
	return all, nil
}

// parseIndex also returns the name of the file that has the rest, if there is one.
func parseIndex(content string, hashSize int) (paths []string, shared string, ok bool) {
	const headerSize = 12
	if len(content) < headerSize+hashSize || len(content) > maxIndexSize || content[:4] != "DIRC" {
		return nil, "", false
	}
	p := indexParser{rest: content[headerSize : len(content)-hashSize], version: number(content[4:8]), hashSize: hashSize}
	if p.version < 2 || p.version > 4 {
		return nil, "", false
	}
	size := 0
	for range number(content[8:headerSize]) {
		isSubmodule, ok := p.entry()
		if size += len(p.path); !ok || size > maxIndexSize {
			return nil, "", false
		}
		if isSubmodule {
			paths = append(paths, p.path+"/")
		} else if p.path != "" { // which stands for an entry of the shared file
			paths = append(paths, p.path)
		}
	}
	for rest := p.rest; rest != ""; { // the extensions
		if len(rest) < 8 || number(rest[4:8]) > len(rest)-8 {
			return nil, "", false
		}
		body := rest[8 : 8+number(rest[4:8])]
		if rest[:4] == "link" && len(body) >= hashSize {
			shared = "sharedindex." + hex.EncodeToString([]byte(body[:hashSize]))
		}
		rest = rest[8+len(body):]
	}
	return paths, shared, true
}

func number(fourBytes string) int { return int(binary.BigEndian.Uint32([]byte(fourBytes))) }

type indexParser struct {
	rest              string
	version, hashSize int
	path              string // of the last entry
}

// entry reads the next one.
func (p *indexParser) entry() (isSubmodule, ok bool) {
	const statSize, modeAt, submodule, extended, longest = 40, 24, 0o160000, 0x4000, 0xfff
	at := statSize + p.hashSize + 2
	if len(p.rest) < at+2 {
		return false, false
	}
	flags, mode := int(p.rest[at-2])<<8|int(p.rest[at-1]), number(p.rest[modeAt:modeAt+4])
	if flags&extended != 0 {
		at += 2
	}
	kept := ""
	if p.version == 4 { // the path starts as the last one does
		dropped, width := offsetNumber(p.rest[at:])
		if width == 0 || dropped > len(p.path) {
			return false, false
		}
		kept, at = p.path[:len(p.path)-dropped], at+width
	}
	own, _, ends := strings.Cut(p.rest[at:], "\x00")
	if at += len(own) + 1; p.version < 4 {
		at = (at + 7) &^ 7
	}
	if p.path = kept + own; !ends || at > len(p.rest) || min(len(p.path), longest) != flags&longest {
		return false, false
	}
	p.rest = p.rest[at:]
	return mode == submodule, true
}

// offsetNumber reads git's number of variable width. The width is 0 if there is none.
func offsetNumber(text string) (value, width int) {
	for i := range min(len(text), 4) {
		if value |= int(text[i] & 0x7f); text[i] < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}
