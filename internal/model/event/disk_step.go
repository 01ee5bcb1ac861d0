package event

import "time"

// Stage is a part of the way from a finished write to a file that survives a power cut.
type Stage int

// The stages, in the order in which a file passes them.
const (
	FlushContent Stage = iota
	GiveName
	FlushNames
)

// A DiskStep is one flush, or the naming of one file or staged directory.
type DiskStep struct {
	Stage Stage
	// Call is "fsync" or "syncfs", and empty for a naming.
	Call         string
	Began, Ended time.Time
	Failed       bool
}

// Step calls do, and times it if anyone listens.
func (l *Log) Step(stage Stage, call string, do func() error) error {
	if l.sink.Step == nil {
		return do()
	}
	began := time.Now()
	err := do()
	step := DiskStep{stage, call, began, time.Now(), err != nil}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sink.Step(step)
	return err
}
