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
	keep, skip, links, deletion := &policy.Keep, &policy.Skip, &policy.Links, &policy.Delete
	return []setting{
		{"omit", keep.Omit != 0, func(c *wire.Codec) { wire.Number(c, &keep.Omit) }},
		switches("keeping", &keep.OmitDirTimes, &keep.OmitLinkTimes, &keep.Executability, &keep.Exact),
		switches("skipping", &skip.New, &skip.Symlinks, &skip.Devices, &skip.Specials),
		switches("linking", &links.AllowExtra, &links.KeepContent, &links.PreferSnapshots, &links.ExistingLeads),
		switches("deleting", &deletion.NotAfterErrors, &deletion.UpToMax),
		is("size-only", &policy.Compare.Method, plan.BySize), is("ignore-times", &policy.Compare.Method, plan.Never),
		{"modify-window", policy.Compare.WholeSeconds, func(c *wire.Codec) {
			policy.Compare.WholeSeconds = true
			wire.Number(c, &policy.Compare.Window)
		}},
		is("any-type-replaces", &policy.Existing.AnyTypeReplaces, true), is("foreign-root", &t.Spec.Root.IsForeign, true),
		is("delete-first", &deletion.When, plan.Before), is("delete-in-the-way", &deletion.When, plan.WhenInTheWay),
		is("delete-by-new-rules", &deletion.When, plan.AfterByNewRules),
	}
}
