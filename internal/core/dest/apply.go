package dest

import (
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
)

// apply changes the entry of a name in d, whose metadata is have, and reports what is lost.
// ref is that name, a temporary one, or a descriptor.
func (d *Dir) apply(ref fsx.Ref, name string, want, have meta.Meta) error {
	lost, err := d.tree.disk.SetMetadata(ref, want, have, d.fs.KeepsStat())
	d.reportLoss(lost, name)
	return err
}

// applyToNew is apply for an entry that has just been made.
func (d *Dir) applyToNew(ref fsx.Ref, name string, want meta.Meta) error {
	if d.inherits {
		return d.reapply(ref, name, want)
	}
	have, err := ref.Describe()
	if err != nil {
		return err
	}
	return d.apply(ref, name, want, have.Meta(nil))
}

// reapply is apply for a file that may have any metadata already.
func (d *Dir) reapply(ref fsx.Ref, name string, want meta.Meta) error {
	have, err := d.tree.inspect(ref)
	if err != nil {
		return err
	}
	return d.apply(ref, name, want, have.Meta())
}

func (d *Dir) reportLoss(lost meta.Aspects, name string) {
	if t := d.tree; t.policy.IsRsync() && lost != 0 {
		t.log.Fail(problem.Entry("set", d.Spell(name), &problem.Problem{Code: problem.MetadataRefused, Aspects: lost}))
	} else {
		t.log.Lose(lost, d, name)
	}
}
