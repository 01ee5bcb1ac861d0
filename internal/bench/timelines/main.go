// Timelines syncs the same few files with rw and with uring, and draws both on
// one time scale. TMPDIR must be on a disk.
//
//	go run ./internal/bench/timelines docs/learn/timeline.svg
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ringsync/engine"
	"ringsync/internal/model/event"
	"ringsync/internal/request"
	"ringsync/internal/run"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/teach/timeline"
)

const (
	files    = 6
	fileSize = 16 << 10
	rounds   = 200 // the fastest is the one that other programs disturbed least
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: timelines FILE")
	}
	picture, err := compare("rw", "uring")
	if err == nil {
		err = os.WriteFile(os.Args[1], []byte(picture), 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(engines ...string) (string, error) {
	dir, err := os.MkdirTemp("", "timeline")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	runs := map[string][]timeline.Run{}
	for range rounds {
		for _, name := range engines { // in turns, so that noise falls on all alike
			run, err := measure(dir, name)
			if err != nil {
				return "", err
			}
			runs[name] = append(runs[name], run)
		}
	}
	var fastest []timeline.Run
	for _, name := range engines {
		fastest = append(fastest, slices.MinFunc(runs[name], func(a, b timeline.Run) int { return cmp.Compare(a.Duration(), b.Duration()) }))
	}
	title := fmt.Sprintf("One worker copies %d files that are not cached. Each engine's fastest run of %d.", files, rounds)
	return timeline.SVG(title, fastest...), nil
}

// measure makes the files afresh in a directory of their own, and syncs them.
func measure(parent, engineName string) (timeline.Run, error) {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return timeline.Run{}, err
	}
	src := filepath.Join(dir, "src")
	if err := makeFiles(src); err != nil {
		return timeline.Run{}, err
	}
	recorder := timeline.NewRecorder(timeline.NameOf)
	result, err := run.Run(context.Background(), request.Request{
		Sources: []request.Location{request.Local(src)}, Dests: []request.Location{request.Local(filepath.Join(dir, "dst"))},
		Copy: request.Copying{Engine: engineName, Jobs: 1, Tuning: engine.Options{TraceRW: true}},
	}, run.Hooks{Trace: recorder.Record, Sink: event.Sink{Step: recorder.RecordStep}})
	if err == nil && result.Summary.Bytes != files*fileSize {
		err = fmt.Errorf("%s copied only %d bytes", engineName, result.Summary.Bytes)
	}
	return recorder.Run(result.Engine), err
}

func makeFiles(dir string) error {
	err := os.Mkdir(dir, 0o755)
	for i := 0; i < files && err == nil; i++ {
		err = writeUncached(filepath.Join(dir, fmt.Sprintf("file-%d", i+1)))
	}
	return err
}

func writeUncached(path string) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	fd, content := int(f.Fd()), make([]byte, fileSize)
	if (fsx.Kinds{}).Of(fd, 0).IsMemory() {
		return errors.New("files in memory are always cached; set TMPDIR to a directory on a disk")
	}
	_, _ = rand.Read(content) // cannot fail
	if _, err := f.Write(content); err != nil {
		return err
	}
	if err := f.Sync(); err != nil { // only clean pages can be dropped
		return err
	}
	return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED)
}
