package rsync

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"ringsync/internal/model/plan"
	"ringsync/internal/request"
)

// writing is the flags about how files are written.
type writing struct {
	inPlace, appending, partial bool
	partialDir, tempDir         *string             // nil if not given
	uses                        []plan.ReferenceUse // of each flag that names earlier copies
}

func (c *command) writingFlags() []flag {
	w := &c.writing
	return []flag{
		under("Writing files:", toggle("inplace", "write into the old file, unless that has other names", &w.inPlace)),
		toggle("append", "update only files that are shorter than their source, in place", &w.appending),
		on("append-verify", "like --append, which here compares the old part too", &w.appending),
		toggle("W whole-file", "over a connection, send whole files and not what has changed", &c.req.Copy.WholeFiles),
		on("preallocate", "give each file its room before writing it", &c.req.Write.Preallocate),
		toggle("partial", "let an interrupted file take its name, for the next run to finish", &w.partial),
		valued("partial-dir", "DIR", "keep interrupted files in DIR instead", func(v string) { w.partialDir = &v }),
		plain("P", "like --partial --progress", func() { w.partial, c.progress = true, true }),
		toggle("delay-updates", "give new files their names together, at the end", &c.req.Write.Delay),
		valued("T temp-dir", "DIR", "write files in DIR until they are complete", func(v string) { w.tempDir = &v }),
		c.earlierCopies("copy-dest", "copy what is unchanged in DIR from there", plan.ToCopy),
		c.earlierCopies("compare-dest", "leave out what is unchanged in DIR", plan.ToCompare),
		on("remove-source-files", "remove each source but a directory once its copy is on the disk", &c.req.Move.AfterSync),
	}
}

func (c *command) earlierCopies(name, usage string, use plan.ReferenceUse) flag {
	return valued(name, "DIR", usage, func(dir string) {
		if dir != "" { // as it is in the first run of many a script
			c.req.Write.LinkDests, c.req.Policy.References = append(c.req.Write.LinkDests, request.Path(dir)), use
			c.writing.uses = append(c.writing.uses, use)
		}
	})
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
func (c *command) partialsIn() string {
	w := &c.writing
	var dir string
	switch {
	case w.partialDir != nil:
		dir = *w.partialDir
	case w.partial && w.inPlaceBy() == "" && !c.req.Write.Delay:
		dir = os.Getenv("RSYNC_PARTIAL_DIR")
	}
	switch dir = path.Clean(dir); {
	case dir != ".":
		return dir
	case c.req.Write.Delay:
		return ".~tmp~"
	}
	return ""
}

// checkWriting refuses what contradicts, and adds the rule that the flags imply.
func (c *command) checkWriting() error {
	w, partials := &c.writing, c.partialsIn()
	if partials != "" && !path.IsAbs(partials) {
		c.rules = append(c.rules, ruleFlag{"filter", "-p " + partials + "/"})
	}
	switch inPlace := w.inPlaceBy(); {
	case w.appending && c.req.Copy.WholeFiles:
		return refuse(exitUsage, "--append cannot be used with --whole-file")
	case inPlace != "" && w.partialDir != nil:
		return refuse(exitUsage, inPlace+" cannot be used with --partial-dir")
	case inPlace != "" && c.req.Write.Delay:
		return refuse(exitUsage, inPlace+" cannot be used with --delay-updates")
	case len(slices.Compact(w.uses)) > 1:
		return refuse(exitUsage, "only one of --compare-dest, --copy-dest and --link-dest may be given")
	case len(c.req.Write.LinkDests) > request.MaxLinkDests && c.req.Policy.References == plan.ToLink:
		return refuse(exitUsage, fmt.Sprintf("--link-dest may be given at most %d times", request.MaxLinkDests))
	case len(c.req.Write.LinkDests) > request.MaxLinkDests:
		return refuse(exitUsage, fmt.Sprintf("--compare-dest and --copy-dest may be given at most %d times", request.MaxLinkDests))
	case w.tempDir != nil && *w.tempDir == "":
		return refuse(exitUsage, `The temp-dir does not exist: ""`)
	case c.req.Move.AfterSync && c.req.Select.FollowLinks:
		return refuse(exitUnsupported, "--remove-source-files with -L is not supported: it would take files out of places that a source only points to")
	case c.req.Write.Delay && path.IsAbs(partials): // where files of one name would take each other's place
		return refuse(exitUnsupported, "--delay-updates with an absolute --partial-dir is not supported")
	case slices.Contains(strings.Split(partials, "/"), ".."):
		return refuse(exitUnsupported, `a relative --partial-dir with ".." is not supported; give an absolute path`)
	}
	return nil
}

func (c *command) translateWriting() {
	w, write := &c.writing, &c.req.Write
	inPlace := w.inPlaceBy() != ""
	c.req.Policy.Existing.InPlace, c.req.Policy.Existing.OnlyShorter = inPlace, w.appending
	write.Preallocate = write.Preallocate && !c.req.Copy.MakeHoles // room would fill the holes
	if partials := c.partialsIn(); path.IsAbs(partials) {
		write.PartialDir = request.Path(partials)
	} else {
		write.PartialSubdir = request.Path(partials)
	}
	write.KeepPartial = w.partial || inPlace || write.Delay || w.partialDir != nil
	c.req.Copy.NoResume = !write.KeepPartial // which outlasts a kill
	if w.tempDir != nil {
		write.ScratchDir = request.Path(*w.tempDir)
	}
}
