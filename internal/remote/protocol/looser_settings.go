package protocol

import (
	"slices"

	"ringsync/internal/model/plan"
	"ringsync/internal/remote/wire"
)

func switches(name string, fields ...*bool) setting {
	return setting{name, slices.ContainsFunc(fields, func(field *bool) bool { return *field }), func(c *wire.Codec) { c.Flags(fields...) }}
}

// looserSettings keep less, compare less or delete sooner than a plain sync does.
func (t *Task) looserSettings() []setting {
	policy := &t.Spec.Policy
	keep, skip, deletion := &policy.Keep, &policy.Skip, &policy.Delete
	return []setting{
		{"omit", keep.Omit != 0, func(c *wire.Codec) { wire.Number(c, &keep.Omit) }},
		switches("keeping", &keep.OmitDirTimes, &keep.OmitLinkTimes, &keep.Executability),
		switches("skipping", &skip.New, &skip.Symlinks, &skip.Devices, &skip.Specials),
		is("rsync", &policy.Dialect, plan.Rsync), is("keep-torn", &policy.Existing.KeepTorn, true),
		switches("deleting", &deletion.NotAfterErrors),
		is("size-only", &policy.Compare.Method, plan.BySize), is("ignore-times", &policy.Compare.Method, plan.Never),
		{"modify-window", policy.Compare.WholeSeconds, func(c *wire.Codec) {
			policy.Compare.WholeSeconds = true
			wire.Number(c, &policy.Compare.Window)
		}},
		is("foreign-root", &t.Spec.Root.IsForeign, true),
		is("delete-first", &deletion.When, plan.Before), is("delete-in-the-way", &deletion.When, plan.WhenInTheWay),
		is("delete-by-new-rules", &deletion.When, plan.AfterByNewRules),
	}
}
