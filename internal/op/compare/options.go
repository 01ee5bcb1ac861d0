package compare

import (
	"ringsync/internal/model/event"
	"ringsync/internal/sys/fsx"
	"ringsync/walk"
)

// Options say what to compare and how.
type Options struct {
	// Select limits the comparison, as it limits a sync.
	Select walk.Options
	// Strict also finds extra entries and differences in metadata.
	Strict bool
	// Cached accepts what the page cache remembers of a file, which is faster and
	// proves less. Otherwise each file is read from its device.
	Cached bool
	// Jobs is the number of files read at once; 0 picks a default.
	Jobs int
	// Progress, if set, is called from any goroutine with more files and bytes
	// that match. The calls add up to the Summary's Files and Bytes. A large file
	// is reported while it is read, so if it turns out not to match, one call
	// takes its bytes back with a negative count.
	Progress func(files, bytes int64)
	// Warn, if set, is told why a comparison with no findings may prove less than
	// it seems to: for example, because it keeps out of a subvolume.
	Warn func(message string)
	// Hash, if set, is the hash that a manifest must have: xxh128, sha256, sha512,
	// sha384, sha224, sha1, md5 or blake3. Trees ignores it.
	Hash string

	meter    *event.Meter
	disarmed bool
	resumed  bool
	settled  func(path string, size int64)
}

// Metered has the progress, and the large files that are being read, shown on a meter.
func Metered(o Options, meter *event.Meter) Options {
	o.meter, o.Progress = meter, meter.Add
	return o
}

// Resumable has settled called, from any goroutine, with the source's path of each file that a later try may leave out.
// resumed says that this try's source leaves out some.
func Resumable(o Options, resumed bool, settled func(path string, size int64)) Options {
	o.resumed, o.settled = resumed, settled
	return o
}

func (o Options) warn(message string) {
	if o.Warn != nil {
		o.Warn(message)
	}
}

// descriptorsPerJob is two directories, a file or a third directory, and two to open those with.
const descriptorsPerJob = 5

func (o Options) jobs() int { return fsx.FitJobs(o.Jobs, descriptorsPerJob) }
