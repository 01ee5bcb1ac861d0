package bench

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"ringsync/internal/model/text"
	"ringsync/internal/sys/fsx"
)

// Report is all that one benchmark found. docs/dev/json.md describes its fields.
type Report struct {
	Kernel     string  `json:"kernel"`
	CPUs       int     `json:"cpus"`
	Filesystem string  `json:"filesystem"` // of the scratch directory
	Runs       int     `json:"runs"`
	Cold       string  `json:"cold,omitempty"` // what cold meant
	Tables     []Table `json:"tables"`
}

// Table is one tree under one mode.
type Table struct {
	Workload string `json:"workload"`
	Mode     Mode   `json:"mode"`
	Files    int64  `json:"files"`
	Bytes    int64  `json:"bytes"`
	Rows     []Row  `json:"rows"`

	DelaySeconds *float64 `json:"delay_seconds,omitempty"` // the round trip, which may be 0; only in the remote modes

	described string // a generated workload, in words
}

// Row is one contender. If it failed, it has an error and no figures.
type Row struct {
	Name    string `json:"name"`
	Group   string `json:"group"`
	Command string `json:"command"`
	Error   string `json:"error,omitempty"`

	Median  float64 `json:"median_seconds,omitempty"`
	Min     float64 `json:"min_seconds,omitempty"`
	Max     float64 `json:"max_seconds,omitempty"`
	CPU     float64 `json:"cpu_seconds,omitempty"` // median of user and system time
	PeakKiB int64   `json:"peak_kib,omitempty"`    // of its largest process
	Ratio   float64 `json:"ratio,omitempty"`       // its median over plain ringsync's

	// Only for a command that does not flush. The figures above then include a flush after it.
	Unflushed      float64 `json:"unflushed_seconds,omitempty"` // median time without that flush
	UnflushedRatio float64 `json:"unflushed_ratio,omitempty"`   // that over the same for ringsync --no-fsync, if it ran

	WrittenBytes int64 `json:"written_bytes,omitempty"` // median; only in the mode InPlace, and not on tmpfs

	// Only in the remote modes.
	WireBytes int64   `json:"wire_bytes,omitempty"` // median of both directions together
	WireRatio float64 `json:"wire_ratio,omitempty"` // that over plain ringsync's
}

func (s *session) newReport() Report {
	var name unix.Utsname
	_ = unix.Uname(&name)
	report := Report{Kernel: unix.ByteSliceToString(name.Release[:]), CPUs: runtime.NumCPU(), Filesystem: fsx.TypeOf(s.scratch.fd), Runs: s.Runs}
	if slices.ContainsFunc(s.modes(), Mode.isCold) {
		report.Cold = s.coldMethod()
	}
	return report
}

func (t *Table) add(c contender, samples []sample, failure error) {
	row := Row{Name: c.name, Group: c.group, Command: c.argv[0] + " " + strings.Join(c.argv[1:], " ")}
	if c.group != peers {
		row.Command = strings.Replace(row.Command, c.argv[0], reference, 1)
	}
	if failure != nil {
		row.Error = text.Error(failure)
	} else {
		var walls, cpus, wires, written, early []float64
		for _, s := range samples {
			walls, cpus = append(walls, s.wall.Seconds()), append(cpus, s.cpu.Seconds())
			wires, written = append(wires, float64(s.wireBytes)), append(written, float64(s.written))
			early = append(early, s.unflushed.Seconds())
			row.PeakKiB = max(row.PeakKiB, s.peakKiB)
		}
		row.Median, row.Min, row.Max, row.CPU = median(walls), slices.Min(walls), slices.Max(walls), median(cpus)
		row.Unflushed, row.WireBytes = median(early), int64(median(wires))
		if t.Mode == InPlace {
			row.WrittenBytes = int64(median(written))
		}
	}
	t.Rows = append(t.Rows, row)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (t *Table) computeRatios() {
	base := slices.IndexFunc(t.Rows, func(row Row) bool { return row.Name == unflushed && row.Unflushed > 0 })
	for i := range t.Rows {
		if base >= 0 {
			t.Rows[i].UnflushedRatio = t.Rows[i].Unflushed / t.Rows[base].Unflushed
		}
		if ours := t.Rows[0].Median; ours > 0 { // the reference comes first
			t.Rows[i].Ratio = t.Rows[i].Median / ours
		}
		if ours := t.Rows[0].WireBytes; ours > 0 {
			t.Rows[i].WireRatio = float64(t.Rows[i].WireBytes) / float64(ours)
		}
	}
}

// OwnFailures reports whether ringsync itself, as opposed to a peer, failed.
func (r Report) OwnFailures() bool {
	return slices.ContainsFunc(r.Tables, func(t Table) bool {
		return slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Error != "" && row.Group != peers })
	})
}

func (r Report) conditions() string {
	return fmt.Sprintf("Linux %s, %d CPUs, %s; median of %d", r.Kernel, r.CPUs, r.Filesystem, r.Runs)
}

func (t Table) title() string {
	title := fmt.Sprintf("%s, %s: %d files, %.1f MiB", t.Workload, t.Mode, t.Files, float64(t.Bytes)/(1<<20))
	if t.DelaySeconds != nil {
		title += fmt.Sprintf(", %.6g ms round trip", *t.DelaySeconds*1000)
	}
	return title
}

func (row Row) cells(mode Mode) string {
	cells := fmt.Sprintf("\t%s\t%.3f\t%.3f-%.3f\t%.3f\t%.1f\t%.2f", row.Name, row.Median, row.Min, row.Max, row.CPU, float64(row.PeakKiB)/1024, row.Ratio)
	if mode.writes() {
		cells += "\t" + figureOrDash("%.3f", row.Unflushed) + "\t" + figureOrDash("%.2f", row.UnflushedRatio)
	}
	if mode.isRemote() {
		cells += fmt.Sprintf("\t%s\t%.3f", humanize.Comma(row.WireBytes), row.WireRatio)
	}
	if row.WrittenBytes > 0 {
		cells += "\t" + humanize.Comma(row.WrittenBytes)
	}
	return cells
}

func figureOrDash(format string, figure float64) string {
	if figure == 0 {
		return "-"
	}
	return fmt.Sprintf(format, figure)
}

// Text returns the report as tables.
func (r Report) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s. Ratio is a command's time divided by plain ringsync's.\n", r.conditions())
	if slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Mode.writes() }) {
		fmt.Fprintf(&out, "A copy is timed until it is on the disk. Unflushed is the time until the command ended, and its ratio is to %s.\n", unflushed)
	}
	if r.Cold != "" {
		fmt.Fprintf(&out, "Cold: %s.\n", r.Cold)
	}
	for _, t := range r.Tables {
		fmt.Fprintf(&out, "\n%s\n", t.title())
		columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		heads := "\t\tseconds\tmin-max\tCPU s\tpeak MiB\tratio"
		if t.Mode.writes() {
			heads += "\tunflushed s\tits ratio"
		}
		if t.Mode.isRemote() {
			heads += "\twire bytes\twire ratio"
		}
		if slices.ContainsFunc(t.Rows, func(row Row) bool { return row.WrittenBytes > 0 }) {
			heads += "\twritten bytes"
		}
		_, _ = fmt.Fprintln(columns, heads)
		for _, row := range t.Rows {
			if row.Error == "" {
				_, _ = fmt.Fprintln(columns, row.cells(t.Mode))
			}
		}
		_ = columns.Flush()
		for _, row := range t.Rows {
			if row.Error != "" {
				fmt.Fprintf(&out, "  %s failed: %s\n", row.Name, row.Error)
			}
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}
