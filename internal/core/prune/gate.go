// Package prune finds, spares and deletes what the source lacks. Its Check is
// also the gate that every other removal or replacement passes.
package prune

import (
	"sync"
	"sync/atomic"

	"ringsync/internal/core/dest"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/walk"
)

// Protection is what stays in the destination, whatever the source has.
type Protection struct {
	// Rules, if set, spare what they exclude. They read their files in the destination, unless they are sourceRules.
	Rules walk.Filter
	// Reserved and Sources are the roots of those zones.
	Reserved, Sources dest.PathSet
	// AboveOutputs is the directories that the backups or the manifest lie below.
	AboveOutputs dest.PathSet
	// BackupSuffix is set if backups stay beside their originals, where they replace that name too.
	BackupSuffix string
	// OtherDevices and OtherMounts keep deletion out of those.
	OtherDevices, OtherMounts bool
	Judge                     Judge
	// History, if set, keeps the copies that someone has edited, and Pointers what the source's symlinks lead to.
	History  *plan.History
	Pointers *dest.Pointers
}

// Pruner is shared by the workers of a run.
type Pruner struct {
	policy     *plan.Policy
	protection Protection
	tree       *dest.Tree
	log        *event.Log

	uncopied     uncopied
	census       census
	sourceUnread atomic.Bool // some of it could not be read

	mu       sync.Mutex
	extras   []extras
	renamed  renamed
	setAside []setAside
	copies   map[meta.ID]int // how many source directories each stands for
}

// New returns a pruner for one run.
func New(tree *dest.Tree, policy *plan.Policy, protection Protection, log *event.Log) *Pruner {
	return &Pruner{policy: policy, protection: protection, tree: tree, log: log}
}

// Dir is a directory of the destination, with the protections that hold in it.
type Dir struct {
	Dest    *dest.Dir
	parent  *Dir
	zone    plan.Zone
	removal event.Removal // of its entries

	readRules sync.Once
	rules     walk.Filter
}

// Enter is given each directory while it is open; parent is nil for the root.
func (p *Pruner) Enter(parent *Dir, opened *dest.Dir) *Dir {
	d := &Dir{Dest: opened, parent: parent}
	if parent == nil {
		return d
	}
	d.zone = max(parent.zone, p.zoneOf(opened, ""))
	if keep := &p.protection; keep.OtherDevices && opened.IsOnNewDevice() || keep.OtherMounts && opened.IsMountRoot() {
		d.zone = max(d.zone, plan.OtherMount)
	}
	return d
}

func (p *Pruner) zoneOf(d *dest.Dir, name string) plan.Zone {
	switch {
	case p.protection.Sources.Has(d, name):
		return plan.SourceZone
	case p.protection.Reserved.Has(d, name):
		return plan.Reserved
	}
	return plan.Ordinary
}

// IsSource reports a name that is part of a source, so that not even a directory there is entered.
func (p *Pruner) IsSource(d *Dir, name string) bool { return p.zoneOf(d.Dest, name) == plan.SourceZone }

// MayChange returns why a directory must get no new entry and no other metadata, or nil.
func (p *Pruner) MayChange(d *Dir) error {
	if why := plan.MayRemove(p.policy, plan.Removal{Purpose: plan.Outdated, Zone: d.zone}); why != problem.None {
		return why
	}
	return nil
}

// Check returns why an entry must stay as it is, or nil if it may be removed or replaced.
func (p *Pruner) Check(d *Dir, name string, st *meta.Stat, purpose plan.Purpose) error {
	r := plan.Removal{Purpose: purpose, Zone: max(d.zone, p.zoneOf(d.Dest, name))}
	if suffix := p.protection.BackupSuffix; suffix != "" && !st.IsDir() {
		r.Zone = max(r.Zone, p.zoneOf(d.Dest, name+suffix))
	}
	if st.IsDir() && d.Dest.IsLinkedTo(name) { // it holds the copy of another name
		r.Zone = max(r.Zone, plan.Reserved)
	}
	if purpose != plan.Outdated {
		r.Excluded = p.isExcluded(d, name, st.IsDir())
		r.LeadsToReserved = p.protection.AboveOutputs.Has(d.Dest, name)
		r.HasEntries = purpose == plan.InTheWay && st.IsDir() && d.Dest.HasEntries(name)
		r.LikeUncopied = purpose == plan.Extra && st.IsFile() && p.uncopied.mayBeCopyOf(st)
	}
	why := plan.MayRemove(p.policy, r)
	if purpose != plan.Outdated && (why == problem.None || why == problem.NotEmpty) { // only now is it worth a call
		mounted, err := d.Dest.IsMountPoint(name)
		if err != nil {
			return err
		}
		if mounted && purpose == plan.Extra {
			p.log.Warn(problem.At(problem.MountNotDeleted, d.Dest.Spell(name)))
		}
		r.Mounted = mounted || d.Dest.IsLostAndFound(name)
		why = plan.MayRemove(p.policy, r)
	}
	if why == problem.None {
		return nil
	}
	return why
}

func (p *Pruner) isExcluded(d *Dir, name string, isDir bool) bool {
	if p.protection.Rules == nil {
		return false
	}
	rules := p.rulesIn(d)
	return rules == nil || rules.Excludes(d.Dest.PathOf(name), isDir)
}

// rulesIn returns the rules in force in d, which may have files of its own.
// They are nil if those cannot be read, and then nothing may go.
func (p *Pruner) rulesIn(d *Dir) walk.Filter {
	d.readRules.Do(func() {
		outer := p.protection.Rules
		if d.parent != nil {
			outer = p.rulesIn(d.parent)
		}
		if outer == nil {
			return
		}
		err := d.Dest.With(func(fd int) (err error) { d.rules, err = outer.In(fd, d.Dest.Path()); return err })
		if err != nil {
			d.rules = nil
			d.Dest.Fail("read the rules in", "", err)
		}
	})
	return d.rules
}
