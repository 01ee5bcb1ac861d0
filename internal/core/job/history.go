package job

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"ringsync/internal/core/record"
	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// openMemory, unless it only reads, comes after the guards, once the destination's root is there.
func (j *job) openMemory(readOnly bool) *record.Memory {
	req := &j.req
	s := record.Subject{
		Dest: j.site.Places.Root.Place.Real, ReadOnly: readOnly, IsInTrees: j.site.IsInTrees,
		Rules: hashOfRules(&req.Select), Keeping: hashOfKeeping(req, j.env.Pair.DstName),
	}
	if req.Op == request.Snapshot || len(req.Sources) == 0 { // no later run has the same destination
		s.Dest = ""
	}
	if far := j.env.Far; far != nil {
		s.Source, s.SourceAhead = far.Provenance, far.Ahead
	} else if s.Dest != "" {
		dir, _ := operand.Real(j.env.Pair.SrcDir)
		s.Source = record.ProvenanceOf(dir, j.env.Pair.SrcName)
	}
	if j.hasSeveral() {
		s.Several = j.describeSeveral()
	}
	return record.Recall(s)
}

func (j *job) describeSeveral() record.Several {
	tops := j.env.Select.Tops
	s := record.Several{Trees: make([]record.Tree, len(tops.Dirs)), Names: join(hashOf(j.standing.Trees), hashOf(tops.All())), TreeOf: func(name string) int {
		top, _ := tops.Of(name)
		return top.Tree
	}}
	for i, holder := range j.standing.Trees {
		s.Trees[i] = record.Tree(holder)
	}
	for _, dir := range tops.Spelled {
		s.InCamera = append(s.InCamera, slices.ContainsFunc(strings.Split(dir, "/"), plan.IsCameraFolder))
	}
	s.InCamera[0] = j.isInCamera()
	return s
}

func (j *job) remember(ctx context.Context, s *event.Summary) {
	sawAll := ctx.Err() == nil && !s.Stopped && j.req.Watch.Since == nil && !j.req.Policy.IsRsync()
	j.memory.NoteDisks(j.standing.Disks, sawAll && j.req.Policy.Delete.When != plan.NotAtAll && !s.Withheld)
	j.memory.End(record.Ending{Changed: s.Changed || s.Failed > 0 || !sawAll, LastChange: j.lastChange, Whole: sawAll && (s.Durable || !s.Changed || j.req.Write.NoFlush)})
}

// isInCamera goes by the source as the user has spelled it.
func (j *job) isInCamera() bool {
	return slices.ContainsFunc(strings.Split(j.source.Spell(0, "."), "/"), plan.IsCameraFolder) || plan.IsCameraFolder(j.sourceName("."))
}

// leadsInto reports whether the source's symlink at path leads to, or into, what the destination has at destPath.
func (j *job) leadsInto(path, destPath, target string) bool {
	occupant := fsx.Under(j.site.Places.Root.Place.Real, destPath)
	held, err := fsx.Path(occupant).Describe()
	reaches := func(link string) bool {
		at, err := filepath.EvalSymlinks(link)
		for ; err == nil && at != filepath.Dir(at); at = filepath.Dir(at) {
			// Another name of a file keeps its content. The inode tells a bind mount.
			if st, err := fsx.Path(at).Describe(); at == occupant || err == nil && st.ID == held.ID && (st.IsDir() || st.Links == 1) {
				return true
			}
		}
		return false
	}
	switch {
	case err != nil:
		return false
	case j.local != nil && reaches(j.env.Pair.Src(path)):
		return true
	case filepath.IsAbs(target):
		return reaches(target)
	}
	return plan.IsUnsafeLink(destPath, target) && reaches(filepath.Dir(occupant)+"/"+target)
}

// noteLink keeps what a symlink of the source leads to from being deleted. One that is on another
// machine is followed from its copy, unless its text leads back into the source.
func (j *job) noteLink(path, target string) {
	switch far := j.env.Far; {
	case !plan.IsUnsafeLink(j.belowRoot(path), target):
	case j.local != nil:
		j.pointers.Add(j.env.Pair.Src(path))
	case filepath.IsAbs(target):
		if j.hasSeveral() || !far.Provenance.Holds(target) {
			j.pointers.Add(target)
		}
	case far.Provenance.IsOnThisMachine():
		j.pointers.Add(filepath.Dir(fsx.Under(j.site.Places.Root.Place.Real, path)) + "/" + target)
	}
}
