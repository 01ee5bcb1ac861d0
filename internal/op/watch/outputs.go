package watch

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ringsync/internal/sys/fsx"
)

// outputsIn returns the files below the sources in which this process's output ends up, as by nohup or tee.
func outputsIn(sources map[string]string) (paths []string) {
	for _, output := range outputs() {
		for name, source := range sources {
			if path, inside := fsx.Within(source, output); inside {
				paths = append(paths, fsx.Join(name, path))
			}
		}
	}
	return paths
}

// outputs follows each pipe to what its reader writes. Files and pipes have the names that /proc gives them.
func outputs() (found []string) {
	for _, fd := range []int{unix.Stdout, unix.Stderr} {
		if output, err := fsx.PathOf(fd); err == nil {
			found = append(found, output)
		}
	}
	if !slices.ContainsFunc(found, func(output string) bool { return strings.HasPrefix(output, "pipe:") }) {
		return found
	}
	readers, inherited := pipeReaders(), writtenBy("/proc/self/fd") // what the shell has open, it gives to the whole pipeline
	for i := 0; i < len(found); i++ {
		for _, fds := range readers[found[i]] {
			found = append(found, slices.DeleteFunc(writtenBy(fds), func(target string) bool { return slices.Contains(inherited, target) })...)
		}
		delete(readers, found[i])
	}
	return found
}

// pipeReaders returns the /proc/PID/fd of the processes that have a pipe as their standard input.
func pipeReaders() map[string][]string {
	readers := map[string][]string{}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		fds := "/proc/" + process.Name() + "/fd"
		if input, _ := os.Readlink(fds + "/0"); strings.HasPrefix(input, "pipe:") {
			readers[input] = append(readers[input], fds)
		}
	}
	return readers
}

// writtenBy returns what a process has open only for writing, which the mode of each link shows.
func writtenBy(fds string) (targets []string) {
	links, _ := os.ReadDir(fds)
	for _, link := range links {
		info, err := link.Info()
		if target, _ := os.Readlink(fds + "/" + link.Name()); err == nil && info.Mode()&0o600 == 0o200 {
			targets = append(targets, target)
		}
	}
	return targets
}
