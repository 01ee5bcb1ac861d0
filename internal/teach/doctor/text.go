package doctor

import (
	"fmt"
	"strings"
	"time"
)

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Text returns the report for people.
func (r Report) Text() string {
	var lines []string
	row := func(label, value string) {
		const indent, width = 16, 100
		line := fmt.Sprintf("%-*s", indent-1, label)
		for word := range strings.FieldsSeq(value) {
			if len(line) > indent && len(line)+len(word) >= width {
				lines, line = append(lines, line), strings.Repeat(" ", indent-1)
			}
			line += " " + word
		}
		lines = append(lines, line)
	}

	row("kernel", r.Kernel)
	row("io_uring", either(r.Ring.Works, "works", "not available: "+r.Ring.Reason))
	if r.Ring.Works {
		row("  features", strings.Join(r.Ring.Features, " "))
		row("  set-up flags", strings.Join(r.Ring.SetupFlags, " "))
		row("  opcodes", strings.Join(r.Ring.Opcodes, " "))
	}
	row("locked memory", either(r.MemlockBytes < 0, "no limit", fmt.Sprintf("%d KiB", r.MemlockBytes>>10)))
	row("open files", fmt.Sprint(r.OpenFiles))
	if fs := r.Filesystem; fs != nil {
		row("filesystem", fs.Type+" at "+fs.Path)
		if fs.Tested {
			row("  O_DIRECT", either(fs.DirectAlignment > 0, fmt.Sprintf("aligned to %d bytes", fs.DirectAlignment), "refused"))
			row("  polling", either(fs.Polling, "yes", "no; --iopoll needs a ring, and NVMe with nvme.poll_queues set"))
			row("  reflink", either(fs.Reflink, "yes", "no; XFS and btrfs have it"))
			row("  times", either(fs.TimePrecision > 0, "precise to "+time.Duration(fs.TimePrecision).String(), "not kept"))
		}
	}
	row("auto picks", fmt.Sprintf("%s for small cached files, %s for small uncached ones, %s for large ones", r.Auto.SmallCached, r.Auto.SmallCold, r.Auto.Large))
	for _, p := range r.Problems {
		row("problem", p.What)
		row("  mend", p.Mend)
	}
	if len(r.Problems) == 0 {
		row("problems", "none")
	}
	return strings.Join(lines, "\n")
}
