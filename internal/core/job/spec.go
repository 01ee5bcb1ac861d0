package job

import (
	"cmp"
	"os"

	"ringsync/engine"
	"ringsync/internal/content/digest"
	"ringsync/internal/core/dest"
	"ringsync/internal/core/preflight"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

const defaultEngine = "auto"

// FarEngine stands for the engine's name where the bytes come over a connection.
const FarEngine = "ssh"

// Limits that the front ends hold users to.
const (
	MaxSnapshots = 20
	MaxJobs      = 256
)

// Spec describes one run, as plain data. The zero value of each field is its default.
type Spec struct {
	Paths   preflight.Paths
	Root    Root
	Policy  plan.Policy
	Copying Copying

	Publishing dest.Publishing

	// Hash is the one that the run compares by, and puts in its manifest.
	Hash digest.Algorithm

	// KeepsManifest reads the earlier manifest, and writes none.
	KeepsManifest bool

	DryRun bool
	// Flush succeeds only once everything would survive a power cut. Reading back implies it.
	Flush bool
	// BackupSuffix is added to the name of each backup. Without a directory for
	// backups, they stay beside their originals.
	BackupSuffix string
	Locking      Locking
	Guards       Guards

	Partial Partial
	// Keep is paths in the destination that stay as they are.
	Keep []string
	// Postponed is the paths of files that this run does not copy.
	Postponed map[string]bool
}

// Root says how the destination's root is treated. By default it takes the source root's metadata.
type Root struct {
	// From is another directory, whose metadata it takes.
	From string
	// IsForeign says that it only receives entries, and keeps its own metadata.
	IsForeign bool
	// CountsAsOld takes a root that had to be made for one that was there.
	CountsAsOld bool
}

// Copying says how bytes are moved.
type Copying struct {
	Engine         string
	Tuning         engine.Options // without its callbacks
	Jobs           int
	OtherRuns      int // in this process, which need open files too
	Direct         bool
	BytesPerSecond int64
	Resume         bool // keep what has been written of a large file, for the next run
	Clone          bool // start a file as a reflink of its old copy, and write what differs
	WholeFiles     bool // take nothing from an old copy
	MakeHoles      bool // of blocks of zeros too
}

// Locking says how a run gets on with others.
type Locking int

// The ways.
const (
	Exclusive   Locking = iota // it locks the destination
	AlreadyHeld                // the caller has the lock
	Shared                     // other runs may be writing there
)

// Guards says how much a run suspects its command of being a mistake.
type Guards int

// The degrees.
const (
	AllGuards    Guards = iota // it refuses, asks and gives hints
	OnlyRefusals               // it refuses what is very likely one
	NoGuards
)

// Partial describes a run that covers only some directories of a tree that was synced before.
type Partial struct {
	// Since is when the last complete run began. It is nil for a complete run.
	Since *meta.Time
	// LinkedInto is the last run's Result.LinkedInto.
	LinkedInto []source.Link
}

// Env is the parts of a run that are not data. Any field may be zero.
type Env struct {
	Select walk.Options
	// Far is set if the source is read through a connection.
	Far *Far
	// Shared is set if other runs are copying the same source meanwhile.
	Shared *source.Shared
	// Spare keeps what it excludes from being deleted. It reads its files in the destination.
	Spare walk.Filter
	Sink  event.Sink

	// Confirm, if set, is asked whether to go on with what looks like a mistake.
	Confirm func(*problem.Problem) bool
	// OpenEngine replaces the named engine. Each worker calls it.
	OpenEngine func(engine.Options) (engine.Engine, error)
	Trace      func(engine.Event)

	// Skip picks source directories whose copies are left alone.
	Skip func(*source.Listing) bool
	// MayDelete is asked once the source has been listed.
	MayDelete func(source.Source) bool
	// KeepRoot is given the open destination. The lock lasts until it closes that.
	KeepRoot func(*os.File)
}

// Far is a source at the far end of a connection. If this machine cannot open it
// by the pair's SrcDir as well, Paths.Far must say so.
type Far struct {
	Source source.Source
	// Name is the last name in the real path of its directory.
	Name string
	// DestHost comes before the destination's paths in advice, if the user is at the source's end.
	DestHost string
	// KeepOut takes the real paths that followed symlinks must not lead to, before the first walk.
	KeepOut func(written []string)
	// MayDelete is asked once it has been listed. A mount that has gone is one reason for no.
	MayDelete func() (yes bool, lostMount string)
}

// SetOperands reads a source and a destination, of which the destination
// itself is filled. It narrows the selection if the source is one file.
func SetOperands(spec *Spec, env *Env, src, dst string) error {
	pair, err := operand.Resolve(src, dst)
	if err != nil {
		return err
	}
	return SetPair(spec, env, pair)
}

// SetPair is SetOperands for operands that have been resolved.
func SetPair(spec *Spec, env *Env, pair operand.Pair) (err error) {
	if pair.IsFile() && spec.Policy.Delete.IfDirectory {
		spec.Policy.Delete = plan.Deletion{}
	}
	if pair.IsFile() && spec.Policy.Delete.When != plan.NotAtAll {
		return problem.DeleteNeedsDir
	}
	spec.Paths.Pair, spec.Root.IsForeign = pair, spec.Root.IsForeign || pair.IsFile()
	env.Select, err = pair.Narrow(env.Select)
	return err
}

// complete fills in what follows from the rest.
func (s *Spec) complete() {
	s.Flush = s.Flush || s.Policy.Compare.ReadBack
	s.Copying.Engine = cmp.Or(s.Copying.Engine, defaultEngine)
	s.Policy.NeedSums = s.Paths.Manifest != "" && !s.DryRun
	s.Policy.User = s.Policy.Privilege.Of(fsx.CurrentUser())
	s.Paths.KeepOtherFile = s.Policy.Existing.NoClobber
	s.Paths.SourceMayBeInDest = s.Policy.IsRsync()
}
