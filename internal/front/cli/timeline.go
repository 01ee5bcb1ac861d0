package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/run"
	"ringsync/internal/teach/timeline"
)

// timelineFile is the file of --timeline. A nil one does nothing.
type timelineFile struct {
	file     *os.File
	isNew    bool
	recorder *timeline.Recorder
}

// startTimeline opens the file before the run, so that a bad name costs no copy, and protects it from the run.
func (o *options) startTimeline(hooks *run.Hooks) (*timelineFile, error) {
	if o.timeline == "" {
		return nil, nil
	}
	path := o.timeline
	t := &timelineFile{recorder: timeline.NewRecorder(timeline.NameOf)}
	_, err := run.CheckOutput(o.req, path)
	if err == nil && isSameFile(path, o.logFile) {
		err = errors.New("--log-file names the same file")
	}
	if err == nil {
		err = refuseOtherContent(path)
	}
	if err == nil {
		err = t.open(path)
	}
	if err != nil {
		return nil, outputError("--timeline", path, err)
	}
	hooks.Outputs = append(hooks.Outputs, path)
	hooks.Step = t.recorder.RecordStep
	others := hooks.Trace
	hooks.Trace = func(e engine.Event) {
		t.recorder.Record(e)
		if others != nil {
			others(e)
		}
	}
	return t, nil
}

func isSameFile(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// refuseOtherContent lets a new picture replace only an old one, or an empty file.
func refuseOtherContent(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		start, err := io.ReadAll(io.LimitReader(file, 512))
		if err == nil && !timeline.IsPicture(string(start)) {
			err = errors.New("it exists and is not a timeline; choose another name")
		}
		return err
	}
	return nil
}

// open keeps an old picture until there is a new one. It never makes a file
// through a symlink, since only the symlink's own place has been checked.
func (t *timelineFile) open(path string) (err error) {
	const flags = os.O_WRONLY | unix.O_NOCTTY | unix.O_NONBLOCK // a FIFO may have no reader
	t.file, err = os.OpenFile(path, flags, 0)
	t.isNew = errors.Is(err, fs.ErrNotExist)
	if t.isNew {
		t.file, err = os.OpenFile(path, flags|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	}
	return err
}

// finish draws the run. One that was refused has no engine, and leaves no file.
func (t *timelineFile) finish(term *terminal, engineName string) {
	if t == nil {
		return
	}
	var err error
	if engineName != "" {
		err = t.replace(timeline.SVG("ringsync sync", t.recorder.Run(engineName)))
	} else if t.isNew {
		err = os.Remove(t.file.Name())
	}
	closeErr := t.file.Close()
	if err != nil || closeErr != nil {
		term.failAtEnd(fmt.Errorf("--timeline: %w", errors.Join(err, closeErr)))
	}
}

func (t *timelineFile) replace(picture string) error {
	err := t.file.Truncate(0)
	if err == nil || errors.Is(err, unix.EINVAL) { // a pipe or a terminal
		_, err = t.file.WriteString(picture)
	}
	return err
}
