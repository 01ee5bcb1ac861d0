package rsync

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"ringsync/internal/job"
)

// writing is the flags about how files are written.
type writing struct {
	inPlace, partial bool
	partialDir       *string // nil if it was not given
}

func (c *command) writingFlags() []flag {
	w := &c.writing
	return []flag{
		under("Writing files:", toggle("inplace", "write into the old file, unless that has other names", &w.inPlace)),
		toggle("partial", "let an interrupted file take its name, for the next run to finish", &w.partial),
		valued("partial-dir", "DIR", "keep interrupted files in DIR instead", func(v string) { w.partialDir = &v }),
		plain("P", "like --partial --progress", func() { w.partial, c.progress = true, true }),
	}
}

// partialsIn returns the directory for partial files, if there is one.
func (w *writing) partialsIn() string {
	var dir string
	switch {
	case w.partialDir != nil:
		dir = *w.partialDir
	case w.partial && !w.inPlace:
		dir = os.Getenv("RSYNC_PARTIAL_DIR")
	}
	if dir = path.Clean(dir); dir == "." {
		return ""
	}
	return dir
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
	publishing.KeepPartial = cmp.Or(w.partial, w.inPlace, w.partialDir != nil)
	spec.Copying.Resume = publishing.KeepPartial // which outlasts a kill
	return nil
}
