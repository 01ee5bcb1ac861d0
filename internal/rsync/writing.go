package rsync

import (
	"os"
	"path"
	"slices"
	"strings"

	"ringsync/internal/job"
	"ringsync/internal/operand"
	"ringsync/internal/text"
)

// writing is the flags about how files are written.
type writing struct {
	inPlace, partial, delay bool
	partialDir, tempDir     *string // nil if not given
}

func (c *command) writingFlags() []flag {
	w := &c.writing
	return []flag{
		under("Writing files:", toggle("inplace", "write into the old file, unless that has other names", &w.inPlace)),
		toggle("partial", "let an interrupted file take its name, for the next run to finish", &w.partial),
		valued("partial-dir", "DIR", "keep interrupted files in DIR instead", func(v string) { w.partialDir = &v }),
		plain("P", "like --partial --progress", func() { w.partial, c.progress = true, true }),
		toggle("delay-updates", "give new files their names together, at the end", &w.delay),
		valued("T temp-dir", "DIR", "write files in DIR until they are complete", func(v string) { w.tempDir = &v }),
	}
}

// partialsIn returns the directory for partial files, if there is one.
func (w *writing) partialsIn() string {
	var dir string
	switch {
	case w.partialDir != nil:
		dir = *w.partialDir
	case w.partial && !w.inPlace && !w.delay:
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
		c.rules = append(c.rules, ruleFlag{"exclude", partials + "/"})
	}
	switch {
	case w.inPlace && w.partialDir != nil:
		return refuse(exitUsage, "--inplace cannot be used with --partial-dir")
	case w.inPlace && w.delay:
		return refuse(exitUsage, "--inplace cannot be used with --delay-updates")
	case w.delay && path.IsAbs(partials): // where files of one name would take each other's place
		return refuse(exitUnsupported, "--delay-updates with an absolute --partial-dir is not supported")
	case slices.Contains(strings.Split(partials, "/"), ".."):
		return refuse(exitUnsupported, `a relative --partial-dir with ".." is not supported; give an absolute path`)
	}
	return nil
}

// applyWriting adds the flags to a job.
func (c *command) applyWriting(t *transfer, spec *job.Spec, env *job.Env) error {
	w, publishing := &c.writing, &spec.Publishing
	spec.Policy.Existing.InPlace, publishing.CopyBackups = w.inPlace, true
	if partials := w.partialsIn(); path.IsAbs(partials) {
		spec.Paths.PartialDir = partials
	} else {
		publishing.PartialDir = partials
	}
	publishing.KeepPartial = w.partial || w.inPlace || w.delay || w.partialDir != nil
	publishing.Delay = w.delay
	spec.Copying.Resume = publishing.KeepPartial // which outlasts a kill
	if w.tempDir == nil {
		return nil
	}
	spec.Paths.ScratchDir = *w.tempDir
	return checkTempDir(t.dest, *w.tempDir)
}

// checkTempDir gives a missing one rsync's words and exit code.
func checkTempDir(dest, dir string) error {
	spelled := dir
	if !path.IsAbs(dir) {
		spelled = dest + "/" + dir
	}
	place, err := operand.Locate(spelled)
	defer place.Close()
	if dir == "" || err != nil || !place.Exists() {
		return refuse(exitUsage, "The temp-dir does not exist: "+text.Quote(dir))
	}
	return nil
}
