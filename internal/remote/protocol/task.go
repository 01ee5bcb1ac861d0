package protocol

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"ringsync/internal/core/job"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/wire"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/operand"
)

// Task is what the client wants. Only what settings names is sent.
type Task struct {
	// Verify compares instead of syncing. Pull makes the server the sender.
	Verify, Pull bool
	// Source and Dest are spelled as their own machines read them.
	Source, Dest string
	// Host is how the user spells the server before a path.
	Host      string
	Selection Selection
	Spec      job.Spec

	DeleteExcluded, NumericIDs bool
	Strict, FromDevice         bool // for Verify
	// Chown is for the destination's machine to turn into the policy's numbers.
	Chown string
	// ServerMounts must be mount points on the server.
	ServerMounts []string

	// What the client wants to be sent.
	Progress, Actions, Questions, Arrivals, Left bool
	// Stay keeps the server, and its lock on the destination, for further tasks.
	Stay bool
	// SameDest, unless it is zero, is the only directory that may be written to.
	SameDest operand.Identity
	// Snapshot, if it names a source, makes Dest a directory of snapshots.
	Snapshot snapshot.Options

	// Unknown is the first setting that this release lacks.
	Unknown string
}

// Selection is the entries that the user has chosen, as plain data.
type Selection struct {
	Rules []Rule
	// Ignore says which of the source's own files make rules.
	Ignore ignore.Options
	// Listed says that only Paths are taken. They go ahead of the task, in messages of their own.
	Listed, Recursive          bool
	Paths                      []string
	OneFileSystem, FollowLinks bool
}

// Rule is an include or an exclude.
type Rule struct {
	Pattern string
	Include bool
}

// Filter compiles the rules.
func (s *Selection) Filter() (*filter.Rules, error) {
	compiled := &filter.Rules{}
	for _, rule := range s.Rules {
		if err := compiled.AddPattern(rule.Pattern, rule.Include); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

// Paths is the next part of a Selection's.
type Paths struct{ Paths []string }

func (*Paths) kind() byte           { return kindPaths }
func (m *Paths) code(c *wire.Codec) { wire.List(c, &m.Paths, c.String) }

// setting is one part of a task. It is sent by name, and only if it is not the
// default. So a release refuses exactly the tasks that need something it lacks.
type setting struct {
	name  string
	isSet bool
	code  func(c *wire.Codec)
}

func is[T comparable](name string, field *T, value T) setting {
	return setting{name, *field == value, func(*wire.Codec) { *field = value }}
}

func spelled(name string, field *string) setting {
	return setting{name, *field != "", func(c *wire.Codec) { c.String(field) }}
}

func spelledEach(name string, field *[]string) setting {
	return setting{name, len(*field) > 0, func(c *wire.Codec) { wire.List(c, field, c.String) }}
}

func (t *Task) settings() []setting {
	sel, spec, paths, policy := &t.Selection, &t.Spec, &t.Spec.Paths, &t.Spec.Policy
	return append([]setting{
		is("compare", &t.Verify, true), is("pull", &t.Pull, true), spelled("source", &t.Source), spelled("dest", &t.Dest), spelled("host", &t.Host),
		is("progress", &t.Progress, true), is("actions", &t.Actions, true), is("questions", &t.Questions, true),
		is("delete-if-directory", &policy.Delete.IfDirectory, true), is("keep-other-types", &policy.Existing.KeepOtherTypes, true),
		is("arrivals", &t.Arrivals, true), is("left", &t.Left, true), is("explain", &policy.Explain, true), is("no-guards", &spec.Guards, job.NoGuards),

		{"rules", len(sel.Rules) > 0, func(c *wire.Codec) {
			wire.List(c, &sel.Rules, func(r *Rule) { c.String(&r.Pattern); c.Flags(&r.Include) })
		}},
		is("files-from", &sel.Listed, true), is("recursive", &sel.Recursive, true),
		is("one-file-system", &sel.OneFileSystem, true), is("copy-links", &sel.FollowLinks, true),
		is("gitignore", &sel.Ignore.Git, true), is("exclude-caches", &sel.Ignore.Caches, true),
		is("numeric-ids", &t.NumericIDs, true), is("strict", &t.Strict, true), is("direct", &t.FromDevice, true),
		spelledEach("require-mount", &t.ServerMounts),
		{"jobs", spec.Copying.Jobs != 0, func(c *wire.Codec) {
			wire.Number(c, &spec.Copying.Jobs)
			c.Require(spec.Copying.Jobs <= MaxOpen, "too many jobs")
		}},

		is("dry-run", &spec.DryRun, true), is("mkpath", &paths.MakeParents, true), is("no-lock", &spec.Locking, job.Shared),
		is("checksum", &policy.Compare.Method, plan.ByContent), is("update", &policy.Existing.KeepNewer, true),
		is("no-clobber", &policy.Existing.NoClobber, true), spelledEach("link-dest", &paths.Snapshots),
		is("delete", &policy.Delete.When, plan.After), is("delete-before", &policy.Delete.When, plan.BeforeKeepingTimes),
		is("delete-excluded", &t.DeleteExcluded, true), is("force-delete", &policy.Delete.Force, true),
		{"max-delete", policy.Delete.Limited, func(c *wire.Codec) { policy.Delete.Limited = true; wire.Number(c, &policy.Delete.Max) }},
		spelled("backup-dir", &paths.BackupDir), spelled("manifest", &paths.Manifest), spelled("hash", (*string)(&spec.Hash)),
		is("fsync", &spec.Flush, true), is("verify", &policy.Compare.ReadBack, true),
		is("resume", &spec.Copying.Resume, true), is("whole-file", &spec.Copying.WholeFiles, true), is("clone", &spec.Copying.Clone, true),
		is("inplace", &policy.Existing.InPlace, true), is("detect-renames", &policy.Moves, plan.ConfirmedMoves),
		is("ignore-existing", &policy.Skip.Existing, true), spelled("chown", &t.Chown),
		sizeLimit("min-size", &policy.Skip, func(r *plan.SizeRange) *int64 { return &r.Min }),
		sizeLimit("max-size", &policy.Skip, func(r *plan.SizeRange) *int64 { return &r.Max }),
		{"chmod", len(policy.Override.Modes) > 0, func(c *wire.Codec) {
			wire.List(c, &policy.Override.Modes, func(change *plan.ModeChange) { codeModeChange(c, change) })
		}},

		is("stay", &t.Stay, true), is("only-refusals", &spec.Guards, job.OnlyRefusals),
		{"same-dest", t.SameDest != operand.Identity{}, func(c *wire.Codec) { codeIdentity(c, &t.SameDest) }},
		{"since", spec.Partial.Since != nil, func(c *wire.Codec) {
			if c.IsReading() {
				spec.Partial.Since = &meta.Time{}
			}
			codeTime(c, spec.Partial.Since, meta.Time{})
		}},
		{"postponed", len(spec.Postponed) > 0, func(c *wire.Codec) { codeSet(c, &spec.Postponed) }},
		{"keep", len(spec.Keep) > 0, func(c *wire.Codec) { wire.List(c, &spec.Keep, func(path *string) { codePath(c, path) }) }},
		t.snapshotSetting(),
	}, t.looserSettings()...)
}

// sizeLimit is one end of the range of sizes.
func sizeLimit(name string, skip *plan.Skipping, end func(*plan.SizeRange) *int64) setting {
	all := &plan.SizeRange{Max: math.MaxInt64}
	return setting{name, skip.Sizes != nil && *end(skip.Sizes) != *end(all), func(c *wire.Codec) {
		skip.Sizes = cmp.Or(skip.Sizes, all)
		wire.Number(c, end(skip.Sizes))
	}}
}

func codeModeChange(c *wire.Codec, change *plan.ModeChange) {
	wire.Number(c, &change.Clear)
	wire.Number(c, &change.Set)
	c.Flags(&change.OnlyDirs, &change.NoDirs, &change.OnlyIfExecutable)
	c.Require(change.Clear|change.Set <= meta.Permissions, "a change of mode has bits that are no permissions")
}

func codeSet(c *wire.Codec, set *map[string]bool) {
	members := slices.Sorted(maps.Keys(*set))
	wire.List(c, &members, c.String)
	if c.IsReading() {
		*set = map[string]bool{}
		for _, member := range members {
			(*set)[member] = true
		}
	}
}

func (*Task) kind() byte { return kindTask }

func (t *Task) code(c *wire.Codec) {
	type named struct{ name, value string }
	var given []named
	known := t.settings()
	for _, s := range known {
		if s.isSet && !c.IsReading() {
			value := wire.Writer(nil)
			s.code(value)
			given = append(given, named{s.name, string(value.Bytes())})
		}
	}
	wire.List(c, &given, func(one *named) {
		c.String(&one.name)
		c.String(&one.value)
		switch i := slices.IndexFunc(known, func(s setting) bool { return s.name == one.name }); {
		case !c.IsReading():
		case i >= 0:
			value := wire.Reader([]byte(one.value))
			known[i].code(value)
			c.Require(value.Err() == nil, "the setting "+one.name+" has a bad value")
		case t.Unknown == "":
			t.Unknown = "--" + one.name
		}
	})
}

// Fits reports whether the task is within the limits of a message.
func (t *Task) Fits() bool {
	e := Encode(t)
	_, err := Decode(e.kind, e.body)
	return err == nil && len(e.body) <= wire.MaxMessage
}
