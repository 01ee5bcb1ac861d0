package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Syscalls is the system calls of each engine on one tree.
type Syscalls struct {
	Workload string                      `json:"workload"`
	Files    int64                       `json:"files"`
	Engines  []string                    `json:"engines"`
	Calls    map[string]map[string]int64 `json:"calls"` // by engine, then by name
}

// CountSyscalls copies each tree with each engine under strace -f -c.
func CountSyscalls(ctx context.Context, opts Options) ([]Syscalls, error) {
	if _, err := exec.LookPath("strace"); err != nil {
		return nil, errors.New("--syscalls needs strace, which is not installed")
	}
	opts.Only = []string{"rw", "uring", "kernel"}
	s, err := newSession(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer s.scratch.remove(s.Progress)

	var all []Syscalls
	err = s.eachTree(func(t tree) error {
		counts := Syscalls{Workload: t.name, Files: t.files, Calls: map[string]map[string]int64{}}
		for _, c := range s.contenders(Warm)[1:] {
			calls, err := s.trace(t, c)
			if err != nil {
				return fmt.Errorf("tracing %s: %w", c.name, err)
			}
			counts.Engines, counts.Calls[c.name] = append(counts.Engines, c.name), calls
		}
		all = append(all, counts)
		return nil
	})
	return all, err
}

func (s *session) trace(t tree, c contender) (map[string]int64, error) {
	dest, log := s.scratch.fresh(), s.scratch.fresh()
	defer s.scratch.freeCopy(s.ctx, dest)
	// Without -I2, strace with -o ignores the signal that ends a benchmark.
	if _, err := s.timeCommand(append([]string{"strace", "-I2", "-f", "-c", "-o", log}, c.command(t.path, dest)...), false); err != nil {
		return nil, err
	}
	summary, err := os.ReadFile(log)
	if err != nil {
		return nil, err
	}
	calls := map[string]int64{}
	for line := range strings.Lines(string(summary)) {
		// Percent, seconds, microseconds a call, calls, perhaps errors, and the name.
		if fields := strings.Fields(line); len(fields) >= 5 && fields[len(fields)-1] != "total" {
			if n, err := strconv.ParseInt(fields[3], 10, 64); err == nil {
				calls[fields[len(fields)-1]] = n
			}
		}
	}
	return calls, check(s.ctx, t.path, dest)
}

func classify(call string) string {
	switch call {
	case "pread64", "pwrite64", "preadv2", "io_uring_enter", "copy_file_range", "sendfile":
		return "data"
	case "openat", "openat2", "close", "fcntl", "ioctl", "lseek", "flock", "getdents64", "fallocate", "ftruncate", "utimensat", "fadvise64":
		return "metadata"
	}
	for _, part := range []string{"stat", "xattr", "link", "rename", "mkdir", "mknod", "chmod", "chown", "access"} {
		if strings.Contains(call, part) {
			return "metadata"
		}
	}
	return "runtime"
}

// Text returns the counts side by side: the calls that move data one by one,
// and sums for those on files' metadata and for Go's runtime and set-up.
func (c Syscalls) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: system calls to copy %d files\n", c.Workload, c.Files)
	columns := tabwriter.NewWriter(&out, 9, 0, 2, ' ', tabwriter.AlignRight)
	row := func(label string, counts func(call string) bool) {
		line := fmt.Sprintf("%-18s\t", label)
		for _, engine := range c.Engines {
			var sum int64
			for call, n := range c.Calls[engine] {
				if counts(call) {
					sum += n
				}
			}
			line += fmt.Sprintf("%d\t", sum)
		}
		_, _ = fmt.Fprintln(columns, line)
	}

	_, _ = fmt.Fprintln(columns, "\t"+strings.Join(c.Engines, "\t")+"\t")
	seen := map[string]int64{}
	for _, calls := range c.Calls {
		maps.Copy(seen, calls)
	}
	for _, class := range []string{"data", "metadata", "runtime"} {
		row(class, func(call string) bool { return classify(call) == class })
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			if class == "data" && classify(name) == class {
				row("  "+name, func(call string) bool { return call == name })
			}
		}
		if class == "metadata" {
			row("data + metadata", func(call string) bool { return classify(call) != "runtime" })
		}
	}
	row("total", func(string) bool { return true })
	_ = columns.Flush()
	return out.String() + "Compare the engines by data + metadata. strace slows each call, and Go's runtime\n" +
		"answers slow calls with more of its own. So runtime and total are too high."
}
