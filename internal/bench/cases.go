package bench

import (
	"slices"
	"strings"
)

// Mode is the conditions of a measurement.
type Mode string

// The modes.
const (
	Warm          Mode = "warm"           // the source is cached
	Cold          Mode = "cold"           // it is not
	Update        Mode = "update"         // warm, onto a copy in which one file in ten differs
	Busy          Mode = "busy"           // warm, while another program has much that is unwritten
	Slow          Mode = "slow"           // warm, onto a filesystem that is slow to answer
	Unchanged     Mode = "unchanged"      // the copy is already right
	UnchangedCold Mode = "unchanged-cold" // the same, and neither tree is cached
	Verify        Mode = "verify"         // compare with a copy, cold
	Hash          Mode = "hash"           // make a manifest by SHA-256, warm
	SlowSource    Mode = "slow-source"    // from the slow filesystem
	InPlace       Mode = "inplace"        // a few blocks of the copy differ, and are put right in place

	Snapshot       Mode = "snapshot"        // one more, after one file in a hundred has changed
	SnapshotRemove Mode = "snapshot-remove" // remove the older of two
	SnapshotCheck  Mode = "snapshot-check"  // read one back, cold

	Remote          Mode = "remote"           // warm, pushed through SSH
	RemoteUnchanged Mode = "remote-unchanged" // the same, and the copy is already right
	RemotePull      Mode = "remote-pull"      // warm, pulled through SSH
	RemoteAES       Mode = "remote-aes"       // warm, pushed with AES-GCM, which leaves more of the time to the tools

	// These push onto an older copy.
	RemoteBlocks   Mode = "remote-blocks"   // 1% of the blocks have been rewritten since
	RemoteInsert   Mode = "remote-insert"   // some bytes have been inserted
	RemoteDense    Mode = "remote-dense"    // much has been inserted, and a few bytes changed in every 32 KiB
	RemoteShuffled Mode = "remote-shuffled" // the same records are in another order
	RemoteReplaced Mode = "remote-replaced" // all content has been replaced
	RemoteRenamed  Mode = "remote-renamed"  // a directory has been renamed
)

// Modes lists them all.
func Modes() []Mode {
	return []Mode{
		Warm, Cold, Update, Busy, Slow, SlowSource, Unchanged, UnchangedCold, Verify, Hash, InPlace, Snapshot, SnapshotRemove, SnapshotCheck,
		Remote, RemoteUnchanged, RemotePull, RemoteAES, RemoteBlocks, RemoteInsert, RemoteDense, RemoteShuffled, RemoteReplaced, RemoteRenamed,
	}
}

func (m Mode) isCold() bool {
	return m == Cold || m == UnchangedCold || m == Verify || m == SnapshotCheck
}
func (m Mode) needsCopy() bool {
	return m == Unchanged || m == UnchangedCold || m == Verify || m == RemoteUnchanged
}

// writes reports whether there is anything to flush after a command.
func (m Mode) writes() bool   { return !m.needsCopy() && m != Hash && m != SnapshotCheck }
func (m Mode) isRemote() bool { return strings.HasPrefix(string(m), string(Remote)) }

// Case is one tree under one mode.
type Case struct {
	Workload string // empty for the user's own tree
	Mode     Mode
}

func (o Options) modes() []Mode {
	var modes []Mode
	for _, c := range o.Cases {
		modes = append(modes, c.Mode)
	}
	return modes
}

func (o Options) measures(mode Mode) bool { return slices.Contains(o.modes(), mode) }

// UsesSSH reports whether any of the cases has a remote mode.
func (o Options) UsesSSH() bool { return slices.ContainsFunc(o.modes(), Mode.isRemote) }

// workloads names each workload once.
func (o Options) workloads() []string {
	var names []string
	for _, c := range o.Cases {
		if !slices.Contains(names, c.Workload) {
			names = append(names, c.Workload)
		}
	}
	return names
}
