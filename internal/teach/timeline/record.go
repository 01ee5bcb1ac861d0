package timeline

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"ringsync/engine"
	"ringsync/internal/model/event"
)

// These bound the picture, and with it the memory that a long run needs.
const (
	maxLanes = 200
	maxSteps = 1000
)

// Recorder gathers the events of all workers into a Run.
type Recorder struct {
	nameOf func(fd int) string

	mu      sync.Mutex
	run     Run
	reads   map[chunk]lastRead
	pending map[int][]pending // by ring, in the order of its queue
}

// chunk is what a read and its write have in common.
type chunk struct{ ring, pair, src int }

type lastRead struct {
	lane   int
	linked bool
}

// pending is a request that has a lane, and no answer yet.
type pending struct {
	lane, pair int
	write      bool
}

// NewRecorder takes a function that names an open file.
func NewRecorder(nameOf func(fd int) string) *Recorder {
	return &Recorder{nameOf: nameOf, reads: map[chunk]lastRead{}, pending: map[int][]pending{}}
}

// NameOf asks the kernel for the name of an open file, since an engine knows only descriptors.
func NameOf(fd int) string {
	number := strconv.Itoa(fd)
	path, err := os.Readlink("/proc/self/fd/" + number)
	if err != nil {
		return "fd " + number
	}
	return filepath.Base(path)
}

// Record is an engine.Options.Trace.
func (r *Recorder) Record(e engine.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case e.Kind == engine.Entered:
		r.entered(e)
	case e.Kind == engine.Completed:
		r.completed(e)
	case len(r.run.requests) == maxLanes:
		r.run.omitted++
	case e.Kind == engine.Queued:
		lane := r.addLane(e, request{queued: e.Time})
		r.pending[e.Ring] = append(r.pending[e.Ring], pending{lane, e.Pair, e.Write})
	case e.Kind == engine.Called:
		r.called(e)
	}
}

// RecordStep is an event.Sink.Step.
func (r *Recorder) RecordStep(s event.DiskStep) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.run.requests) == 0 { // the picture has not begun
		return
	}
	if r.run.omitted > 0 || len(r.run.steps) == maxSteps { // it has ended
		r.run.lacksSteps = true
		return
	}
	r.run.steps = append(r.run.steps, s)
}

// Run returns what was recorded, under a title.
func (r *Recorder) Run(title string) Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.run
	run.title, run.requests, run.calls, run.steps = title, slices.Clone(run.requests), slices.Clone(run.calls), slices.Clone(run.steps)
	return run
}

func (r *Recorder) addLane(e engine.Event, q request) (lane int) {
	lane, key := len(r.run.requests), chunk{e.Ring, e.Pair, e.Src}
	q.write, q.offset, q.length, q.read = e.Write, e.Offset, e.Length, noLane
	if read, known := r.reads[key]; known && e.Write {
		q.file, q.read, q.linked = r.run.requests[read.lane].file, read.lane, read.linked
		r.reads[key] = lastRead{lane: read.lane} // a link holds for one request
	} else {
		q.file = r.nameOf(e.Src)
		r.reads[key] = lastRead{lane, e.Linked}
	}
	r.run.requests = append(r.run.requests, q)
	return lane
}

// called records a blocking call, which is a request's whole life.
func (r *Recorder) called(e engine.Event) {
	name := "pread"
	if e.Write {
		name = "pwrite"
	}
	r.addLane(e, request{queued: e.Began, submitted: e.Began, completed: e.Time, result: e.Result})
	r.run.calls = append(r.run.calls, call{name, e.Began, e.Time})
}

// entered dates the requests that the call took. The kernel takes the oldest first.
func (r *Recorder) entered(e engine.Event) {
	if len(r.pending[e.Ring]) == 0 {
		return // it only tried the ring out, or serves requests that have no lane
	}
	r.run.calls = append(r.run.calls, call{"io_uring_enter", e.Began, e.Time})
	left := e.Submitted
	for _, p := range r.pending[e.Ring] {
		if q := &r.run.requests[p.lane]; left > 0 && q.submitted.IsZero() {
			q.submitted = e.Began
			left--
		}
	}
}

func (r *Recorder) completed(e engine.Event) {
	waiting := r.pending[e.Ring]
	i := slices.IndexFunc(waiting, func(p pending) bool { return p.pair == e.Pair && p.write == e.Write })
	if i < 0 {
		return
	}
	q := &r.run.requests[waiting[i].lane]
	q.completed, q.result = e.Time, e.Result
	r.pending[e.Ring] = slices.Delete(waiting, i, i+1)
}
