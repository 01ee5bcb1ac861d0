package receive

import (
	"ringsync/internal/core/job"
	"ringsync/internal/core/preflight"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/tree/operand"
	"ringsync/walk"
)

// takeTops holds the offer to the operands. Only the user names a copy, and never the sender.
func (s *Source) takeTops(offer *protocol.Offer) error {
	several, named := offer.Several, s.opts.Several
	if several == nil && named == nil {
		return nil
	}
	errOther := wire.Malformed("it offered what the operands do not name")
	if several == nil || len(several.Tops) != len(named) || offer.File != "" || len(offer.Standing.Trees) > len(several.Dirs) {
		return errOther
	}
	for i, top := range several.Tops {
		if name := operand.LastName(string(named[i].Path)); top.Name != name && (name != "" || named[i].IsFar()) {
			return errOther
		}
	}
	tops, err := walk.NewTops(several.Dirs, several.Tops)
	if err != nil {
		return errOther
	}
	tops.Repeats, s.opts.Select.Tops = several.Repeats, tops
	return nil
}

// DescribeTops adds several sources to env, if the offer has them. If this machine cannot open them by the sender's own paths, they get marks.
func (s *Source) DescribeTops(env *job.Env) {
	o, offered := s.offer, s.opts.Select.Tops
	if offered == nil {
		return
	}
	tops := *offered
	if env.Select.Tops = &tops; o.Here != "" {
		tops.Dirs = nil
		for _, dir := range offered.Dirs {
			tops.Dirs = append(tops.Dirs, o.Path(dir))
		}
		return
	}
	marks := env.Far.Marks
	marks.Tops = &tops
	for i, top := range tops.All() {
		own := preflight.FarSource{Spelled: s.Spell(top.Tree, top.Name), Lineage: o.Several.Where[i].Lineage}
		if o.SameKernel {
			own.Spot = o.Several.Where[i].Spot
		}
		marks.Each = append(marks.Each, own)
	}
}

// areAllHere reports several sources that the sender's paths lead to on this machine too.
func (o *Offer) areAllHere() bool {
	for i, top := range o.Several.Tops {
		if top.Tree < 0 || top.Tree >= len(o.Several.Dirs) {
			return false
		}
		dir := o.Path(o.Several.Dirs[top.Tree])
		if top.IsDir {
			dir += "/" + top.Name
		} else if top.IsLink {
			continue
		}
		if operand.MarkOf(dir+"/.").ID != o.Several.Where[i].Lineage[0].ID {
			return false
		}
	}
	return o.Here == o.Absolute
}
