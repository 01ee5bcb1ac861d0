// Package records is the manifest that a sync writes, and the one that an earlier run left in its place.
package records

import (
	"cmp"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/core/dest/disk"
	"ringsync/internal/core/dest/flush"
	"ringsync/internal/core/dest/stage"
	"ringsync/internal/core/dest/volume"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/problem"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

// Config says where the manifest goes, and what it holds.
type Config struct {
	// Dir is spelled DirPath in messages. Root is the real path of the destination.
	Dir                 *operand.Place
	DirPath, Name, Root string
	Hash                digest.Algorithm
	// HashIsChosen lets the earlier lines change to that hash.
	HashIsChosen bool
	// OnlyReads leaves the writing to another run.
	OnlyReads bool
	// StandIn is the path of another copy's manifest, which is read if there is no earlier one.
	StandIn string
	// Sweeps removes what killed runs have left in Dir.
	Sweeps bool
}

// Manifest gathers the new lines, and writes them to a staged file beside their place.
type Manifest struct {
	cfg    Config
	stager *stage.Stager
	log    *event.Log

	path       string
	at         fsx.Ref // its directory is -1 in a dry run that would have to make it
	lines      manifest.Sorted
	earlier    manifest.Earlier
	hasStandIn bool // so the earlier lines may be of files that this copy never had
	// untaggedAreOurs says that earlier lines which could have this run's algorithm do have it.
	untaggedAreOurs atomic.Bool
	otherHash       atomic.Pointer[digest.Algorithm] // set if one of them has turned out to have another

	staging sync.Once
	staged  stage.File // made for the first line, so that its directory is judged as it was
	err     error
}

// Open makes the directory, and reads the earlier manifest. The caller closes the result, even after an error.
func Open(cfg Config, stager *stage.Stager, flusher *flush.Flusher, log *event.Log) (*Manifest, error) {
	m := &Manifest{cfg: cfg, stager: stager, log: log, path: fsx.Under(cfg.DirPath, cfg.Name), at: fsx.At(-1, cfg.Name), staged: stage.File{FD: -1}}
	if manifest.IsMisnamed(m.path, cfg.Hash) {
		log.Warn(&problem.Problem{Code: problem.ManifestMisnamed, Path: m.path, Other: cfg.Hash.String()})
	}
	place, _, err := stager.MakePlace(cfg.Dir, 0o777, flusher)
	if err == disk.ErrDry {
		return m, nil
	}
	if err == nil {
		defer fsx.Close(place)
		m.at.FD, err = fsx.Open(place, ".", unix.O_RDONLY, 0, false)
	}
	if err != nil {
		return m, problem.Entry("write manifest in", cfg.DirPath, err)
	}
	if cfg.Sweeps && !cfg.OnlyReads {
		stager.Sweep(m.at.FD)
	}
	return m, m.readEarlier()
}

// Close may be called on nil.
func (m *Manifest) Close() {
	if m == nil {
		return
	}
	m.stager.Discard(&m.staged)
	m.earlier.Close()
	if m.at.FD >= 0 {
		fsx.Close(m.at.FD)
	}
}

// List adds a file's line, in place of its earlier one. who may read that file.
func (m *Manifest) List(d Dir, name string, sum digest.Sum, who meta.Audience) {
	if m.takesLines() {
		m.lines.ShowOnlyTo(who)
		m.lines.Add(manifest.Entry{Path: d.PathOf(name), Sum: sum, Hashes: m.cfg.Hash.Only()})
	}
	m.Forget(d, name)
}

// takesLines reports whether there is a file for them, and makes it the first time.
func (m *Manifest) takesLines() bool {
	if m.cfg.OnlyReads {
		return false
	}
	m.staging.Do(func() { m.staged, m.err = create(m.stager, m.at) })
	return m.err == nil
}

func create(stager *stage.Stager, at fsx.Ref) (stage.File, error) {
	return stager.Create(volume.New(at.FD), at.FD, 0o600, 0o600)
}

// Commit publishes the manifest only if it is complete: one that lacked the failed
// files would vouch for a copy that lacks them too. m may be nil.
func (m *Manifest) Commit(hasher *digest.Reader, copies Copies) {
	if m == nil || m.cfg.OnlyReads {
		return
	}
	defer m.stager.Discard(&m.staged) // now, before its directory gets its mtime
	failed := false
	m.log.Count(func(s *event.Summary) { failed = s.Failed > 0 })
	if failed || m.log.Stopped() {
		m.log.Warn(problem.At(problem.ManifestNotWritten, m.path))
		return
	}
	err := m.settleEarlier(hasher, copies)
	if other := m.otherHash.Load(); other != nil && !m.cfg.HashIsChosen {
		m.log.Fail(&problem.Problem{Code: problem.HashNotChosen, Path: m.path, Other: other.String()})
		return
	}
	if err == nil && m.takesLines() {
		m.lines.ShowOnlyTo(operand.WhoReaches(m.cfg.Root, m.cfg.Dir.Real))
		err = publish(m.stager, &m.staged, m.at, &m.lines, &m.earlier)
	}
	if err = cmp.Or(err, disk.UnlessDry(m.err)); err != nil {
		m.log.Fail(problem.Entry("write manifest", m.path, err))
	}
}

// Save publishes a manifest that is made without a sync, in place of the earlier one if there is one.
func Save(stager *stage.Stager, at fsx.Ref, lines *manifest.Sorted, earlier *manifest.Earlier) error {
	staged, err := create(stager, at)
	if err != nil {
		return err
	}
	defer stager.Discard(&staged)
	return publish(stager, &staged, at, lines, earlier)
}

func publish(stager *stage.Stager, staged *stage.File, at fsx.Ref, lines *manifest.Sorted, earlier *manifest.Earlier) error {
	mode := 0o666 &^ fsx.PeekUmask()
	if earlier.Exists() {
		mode = earlier.Stat.Mode & 0o777
	}
	if st, err := fsx.FD(staged.FD).Describe(); err == nil {
		_ = stager.Disk.SetMode(fsx.FD(staged.FD), lines.Readers().Limit(mode, st.GID)) // where modes are kept
	}
	for _, step := range []func() error{
		func() error { return lines.Save(io.NewOffsetWriter(fsx.File(staged.FD), 0)) },
		func() error { return stager.Flush(staged, at.FD) },
		func() error { return stager.PutInPlace(staged, at) },
		func() error { return flush.Directory(at.FD) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
