package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/index"
	"ringsync/internal/core/job"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
)

// Version is one content that a file has had.
type Version struct {
	Path  string // in the snapshots
	Size  int64
	Mtime meta.Time
	// First is the oldest snapshot that has it. In is the one to copy from: the newest whose copy is not known to be damaged.
	First, In Snapshot
	Damaged   bool
}

// content is what one inode holds.
type content struct {
	sum     index.Sum
	damaged bool
}

type versionSearch struct {
	ctx      context.Context
	store    *store
	path     string
	findings findings
	suspects suspects
	reader   digest.Reader
	known    map[meta.ID]content

	versions []*Version
	bySum    map[index.Sum]*Version
}

// Versions tells of each distinct version of a file, from the oldest on.
func Versions(ctx context.Context, req *request.Request, env *job.Env, tell func(Line)) (job.Result, error) {
	s, err := openStore(string(req.Dest().Path), env.Within)
	if err != nil {
		return job.Result{}, err
	}
	defer s.close()
	c, err := s.readCatalog()
	if err != nil {
		return job.Result{}, err
	}
	wanted, err := c.series.pathOf(req.Snapshot.File)
	if err != nil {
		return job.Result{}, err
	}
	found := readFindings(s.dir)
	v := versionSearch{ctx: ctx, reader: newReader(), store: s, path: wanted, findings: found, suspects: found.suspects(), known: map[meta.ID]content{}, bySum: map[index.Sum]*Version{}}
	defer v.reader.Close()
	log, wasDir := event.NewLog(ctx, env.Sink), false
	for _, in := range slices.DeleteFunc(c.snapshots, func(s Snapshot) bool { return !s.isFinished() }) {
		isDir, err := v.lookIn(in)
		if wasDir = wasDir || isDir; err != nil && !isAbsent(err) {
			log.Fail(s.failure("read", in.pathOf(wanted), err))
		}
	}
	for _, version := range v.versions {
		tell(Line{Version: version})
	}
	switch {
	case len(v.versions) > 0:
	case wasDir:
		log.Fail(fmt.Errorf("%s is a directory; name a file in it", text.Quote(wanted)))
	default:
		log.Fail(fmt.Errorf("no snapshot has the file %s; its path starts at the top of %s", text.Quote(wanted), text.Quote(c.series.Source)))
	}
	return job.Result{Began: true, Summary: log.Close()}, ctx.Err()
}

// pathOf takes a path that starts at the source's top, or the absolute one of a file in the source.
func (s series) pathOf(given string) (string, error) {
	wanted, source := path.Clean(given), s.Source
	if plain, err := strconv.Unquote(source); err == nil {
		source = plain
	}
	if _, top, isAbsolute := strings.Cut(source, ":/"); isAbsolute && path.IsAbs(wanted) {
		if rest, isInside := fsx.Within("/"+top, wanted); isInside {
			wanted = rest
		}
	}
	if given == "" || !isPlain(wanted) {
		return "", fmt.Errorf("%s is not in the source, which is %s; give the path from its top", text.Quote(given), text.Quote(source))
	}
	return wanted, nil
}

func (v *versionSearch) lookIn(in Snapshot) (isDir bool, err error) {
	c := cursor{root: v.store.dir}
	defer c.close()
	ref, st, err := c.look(in.pathOf(v.path))
	if err = cmp.Or(v.ctx.Err(), err); err != nil || !st.IsFile() && st.Type() != meta.Symlink {
		return st.IsDir(), err
	}
	has, isKnown := v.known[st.ID]
	if !isKnown {
		if has, err = v.identify(in, ref, &st); err != nil {
			return false, err
		}
		v.known[st.ID] = has
	}
	version := v.bySum[has.sum]
	if version == nil {
		version = &Version{Path: v.path, First: in, Damaged: true}
		v.bySum[has.sum], v.versions = version, append(v.versions, version)
	}
	if version.Damaged || !has.damaged {
		version.In, version.Size, version.Mtime, version.Damaged = in, st.Size, st.Mtime, has.damaged
	}
	return false, nil
}

// identify reads a file only if it has no recorded hash, or one that is suspect.
func (v *versionSearch) identify(in Snapshot, ref fsx.Ref, st *meta.Stat) (content, error) {
	if !st.IsFile() {
		target, err := ref.Readlink()
		return content{sum: index.SumOfLink(target)}, err
	}
	entry := v.store.find(in, v.path)
	if found, isKnown := v.findings[findingKey{in.id(), v.path}]; isKnown && entry == nil {
		entry = &found
	}
	if entry != nil && !v.suspects[entry.Sum] && !hasUnlistedDamage(v.store.dir, in) {
		return content{entry.Sum, entry.Size != st.Size}, nil
	}
	sum, _, err := v.reader.Named(v.ctx, ref, entry != nil)
	if entry == nil {
		return content{sum: shorten(sum)}, err
	}
	return content{entry.Sum, err != nil || shorten(sum) != entry.Sum}, nil
}

// newReader returns one that hashes as an index does.
func newReader() digest.Reader { return digest.Reader{Hash: digest.Comparison} }

func shorten(sum digest.Sum) index.Sum { return index.Sum(sum[:len(index.Sum{})]) }
