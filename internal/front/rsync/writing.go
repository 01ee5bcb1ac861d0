package rsync

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/tree/operand"
)

// writing is the flags about how files are written.
type writing struct {
	inPlace, partial, delay, removeSources bool
	partialDir, tempDir                    *string // nil if not given
	appending, preallocate, wholeFile      bool
	copyDests, compareDests                []string
}

func (c *command) writingFlags() []flag {
	w := &c.writing
	return []flag{
		under("Writing files:", toggle("inplace", "write into the old file, unless that has other names", &w.inPlace)),
		toggle("append", "update only files that are shorter than their source, in place", &w.appending),
		on("append-verify", "like --append, which here compares the old part too", &w.appending),
		toggle("W whole-file", "no effect", &w.wholeFile),
		on("preallocate", "give each file its room before writing it", &w.preallocate),
		toggle("partial", "let an interrupted file take its name, for the next run to finish", &w.partial),
		valued("partial-dir", "DIR", "keep interrupted files in DIR instead", func(v string) { w.partialDir = &v }),
		plain("P", "like --partial --progress", func() { w.partial, c.progress = true, true }),
		toggle("delay-updates", "give new files their names together, at the end", &w.delay),
		valued("T temp-dir", "DIR", "write files in DIR until they are complete", func(v string) { w.tempDir = &v }),
		valued("copy-dest", "DIR", "copy what is unchanged in DIR from there", func(v string) { w.copyDests = append(w.copyDests, v) }),
		valued("compare-dest", "DIR", "leave out what is unchanged in DIR", func(v string) { w.compareDests = append(w.compareDests, v) }),
		on("remove-source-files", "remove each source but a directory once its copy is on the disk", &w.removeSources),
	}
}

// inPlaceBy returns the flag that has files updated in place, if any does.
func (w *writing) inPlaceBy() string {
	switch {
	case w.appending:
		return "--append"
	case w.inPlace:
		return "--inplace"
	}
	return ""
}

// partialsIn returns the directory for partial files, if there is one.
func (w *writing) partialsIn() string {
	var dir string
	switch {
	case w.partialDir != nil:
		dir = *w.partialDir
	case w.partial && w.inPlaceBy() == "" && !w.delay:
		dir = os.Getenv("RSYNC_PARTIAL_DIR")
	}
	switch dir = path.Clean(dir); {
	case dir != ".":
		return dir
	case w.delay:
		return ".~tmp~"
	}
	return ""
}

// checkWriting refuses what contradicts, and adds the rule that the flags imply.
func (c *command) checkWriting() error {
	w, partials := &c.writing, c.writing.partialsIn()
	if partials != "" && !path.IsAbs(partials) {
		c.rules = append(c.rules, ruleFlag{"filter", "-p " + partials + "/"})
	}
	switch inPlace := w.inPlaceBy(); {
	case w.appending && w.wholeFile:
		return refuse(exitUsage, "--append cannot be used with --whole-file")
	case inPlace != "" && w.partialDir != nil:
		return refuse(exitUsage, inPlace+" cannot be used with --partial-dir")
	case inPlace != "" && w.delay:
		return refuse(exitUsage, inPlace+" cannot be used with --delay-updates")
	case len(w.copyDests) > 0 && len(w.compareDests) > 0, len(w.copyDests)+len(w.compareDests) > 0 && len(c.linkDests) > 0:
		return refuse(exitUsage, "only one of --compare-dest, --copy-dest and --link-dest may be given")
	case len(w.copyDests)+len(w.compareDests) > request.MaxLinkDests:
		return refuse(exitUsage, fmt.Sprintf("--compare-dest and --copy-dest may be given at most %d times", request.MaxLinkDests))
	case w.removeSources && c.copyLinks:
		return refuse(exitUnsupported, "--remove-source-files with -L is not supported: it would take files out of places that a source only points to")
	case w.delay && path.IsAbs(partials): // where files of one name would take each other's place
		return refuse(exitUnsupported, "--delay-updates with an absolute --partial-dir is not supported")
	case slices.Contains(strings.Split(partials, "/"), ".."):
		return refuse(exitUnsupported, `a relative --partial-dir with ".." is not supported; give an absolute path`)
	}
	return nil
}

// applyWriting adds the flags to a job.
func (c *command) applyWriting(t *transfer, req *request.Request) error {
	w, publishing := &c.writing, &req.Write
	inPlace := w.inPlaceBy() != ""
	req.Policy.Existing.InPlace, req.Policy.Existing.OnlyShorter = inPlace, w.appending
	publishing.Preallocate = w.preallocate && !c.sparse // room would fill the holes
	if partials := w.partialsIn(); path.IsAbs(partials) {
		publishing.PartialDir = request.Path(partials)
	} else {
		publishing.PartialSubdir = request.Path(partials)
	}
	publishing.KeepPartial = w.partial || inPlace || w.delay || w.partialDir != nil
	publishing.Delay = w.delay
	req.Copy.NoResume = !publishing.KeepPartial // which outlasts a kill
	useSnapshots(req, w.copyDests, plan.ToCopy)
	useSnapshots(req, w.compareDests, plan.ToCompare)
	if w.tempDir == nil {
		return nil
	}
	req.Write.ScratchDir = request.Path(*w.tempDir)
	return checkTempDir(t.dest, *w.tempDir)
}

// runJob is run.Run, with warnings that name rsync's flags.
func (c *command) runJob(ctx context.Context, req request.Request, env run.Hooks) (run.Result, error) {
	if use := req.Policy.Snapshots; use != plan.ToLink {
		env.Sink.Warning = namingSnapshots(use, env.Sink)
	}
	return run.Run(ctx, req, env)
}

// namingSnapshots has a warning about a snapshot name the flag that gave it.
func namingSnapshots(use plan.SnapshotUse, sink event.Sink) func(*problem.Problem) {
	role := map[plan.SnapshotUse]problem.Role{plan.ToCopy: problem.CopiedSnapshot, plan.ToCompare: problem.ComparedSnapshot}[use]
	return func(p *problem.Problem) {
		switch p.Code {
		case problem.SnapshotDiffered: // it is about a link that was not made
		case problem.SnapshotUnusable:
			sink.Warn(&problem.Problem{Code: problem.Unusable, Role: role, Path: p.Path, Err: p.Err})
		default:
			sink.Warn(p)
		}
	}
}

func useSnapshots(req *request.Request, dirs []string, use plan.SnapshotUse) {
	for _, dir := range dirs {
		if dir != "" { // as for --link-dest
			req.Write.LinkDests, req.Policy.Snapshots = append(req.Write.LinkDests, request.Path(dir)), use
		}
	}
}

// checkTempDir gives a missing one rsync's words and exit code.
func checkTempDir(dest, dir string) error {
	spelled := dir
	if !path.IsAbs(dir) {
		spelled = dest + "/" + dir
	}
	place, err := operand.Locate(spelled)
	if err == nil {
		defer place.Close()
	}
	if dir == "" || err != nil || !place.Exists() {
		return refuse(exitUsage, "The temp-dir does not exist: "+text.Quote(dir))
	}
	return nil
}
