package dest

import (
	"slices"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
)

// warnOfTwins tells of a new name that will look just like one that the directory has, because the
// two differ only in their Unicode form. They stay two entries: nothing proves that they are one.
func (d *Dir) warnOfTwins(src SourceNames) {
	if policy := d.tree.policy; d.state != Existing || policy.Delete.When != plan.NotAtAll || policy.IsRsync() {
		return
	}
	isTwin := func(name string) bool { return !src.IsSelected(name) && d.reaches(name) && !src.IsLeftOut(name) }
	for name := range src.Selected() {
		if forms := meta.OtherForms(name); forms != nil && !d.reaches(name) && slices.ContainsFunc(forms, isTwin) {
			d.tree.log.WarnOnce(problem.At(problem.UnicodeTwin, d.Spell(name)))
			return
		}
	}
}
