package compare

import (
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// Options are those of package verify, which describes them.
type Options struct {
	Select   walk.Options
	Strict   bool
	Direct   bool
	Jobs     int
	Progress func(files, bytes int64)
	Warn     func(message string)
	Hash     string
}

func (o Options) warn(message string) {
	if o.Warn != nil {
		o.Warn(message)
	}
}

// descriptorsPerJob is two directories, a file or a third directory, and two to open those with.
const descriptorsPerJob = 5

func (o Options) jobs() int { return fsx.FitJobs(o.Jobs, descriptorsPerJob) }
