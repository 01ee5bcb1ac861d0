package rsync

import (
	"strings"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// This file gives each line a key, whose byte order is the order of rsync's lines.

// The parts of a run.
const (
	deletingFirst = "1"
	copying       = "2"
	linking       = "3" // rsync links to a file only once that has arrived
	deletingLast  = "4"
)

// What follows the key of a directory, or of another entry.
const (
	clearing = "\x00" // the removal of what is in its way
	itself   = "\x01"
	files    = "\x02"
	subdirs  = "\x03"
)

// place puts a directory before its files, and those before its subdirectories. No entry's starts with another's, except its directory's.
func place(path string, isDir bool) string {
	if path == "." {
		return ""
	}
	var key strings.Builder
	for {
		name, rest, more := strings.Cut(path, "/")
		if !more && !isDir {
			return key.String() + files + name + "\x00"
		}
		key.WriteString(subdirs + name + "/")
		if path = rest; !more {
			return key.String()
		}
	}
}

func backwards(key string) string {
	inverse := []byte(key)
	for i := range inverse {
		inverse[i] ^= 0xff
	}
	return string(inverse)
}

func entryKey(path string, isDir bool) string { return copying + place(path, isDir) + itself }

func (o *output) keyOf(a event.Action) string {
	isDir := a.Type == meta.Directory
	switch {
	case a.Verb == event.Delete, a.Verb == event.NotEmpty:
		return o.deletionKey(a)
	case a.Verb == event.Backup:
		return copying + place(a.Path, false) + files
	case a.Leader.Path == "":
		return entryKey(a.Path, isDir)
	}

	// Names that come before the leader have waited for it, and follow it last first.
	own, leader := place(a.Path, false), place(a.Leader.Path, false)
	switch late := !o.req.Write.DryRun && a.Type == meta.File && isTransfer(a.Leader.Change); {
	case late && own > leader:
		return linking + leader + files + own
	case late:
		return linking + leader + subdirs + backwards(own)
	case own < leader && a.Leader.Change.Basis == plan.InReference: // which is itself reported last
		return copying + leader + clearing + backwards(own)
	case own < leader:
		return copying + leader + subdirs + backwards(own)
	}
	return entryKey(a.Path, false)
}

// deletionKey goes through the directories that stay in the usual order, and backwards through what each loses.
func (o *output) deletionKey(a event.Action) string {
	names := strings.Split(a.Path, "/")
	staying := max(len(names)-1-a.Removal.Depth, 0)
	lost := func(from int) string {
		return backwards(place(strings.Join(names[from:], "/"), a.Type == meta.Directory) + itself)
	}
	if a.Removal.InTheWay {
		return copying + place(strings.Join(names[:staying+1], "/"), false) + clearing + lost(staying+1)
	}
	part := deletingFirst
	if len(o.deleteWhen) > 0 && o.deleteWhen[0].IsAfter() {
		part = deletingLast
	}
	if staying > 0 {
		part += place(strings.Join(names[:staying], "/"), true)
	}
	return part + itself + lost(staying)
}
