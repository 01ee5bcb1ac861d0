package lines

import (
	"errors"
	"io"
	"os"
)

// Inputs opens the lists that one command line names.
type Inputs struct {
	Stdin io.Reader
	used  bool
}

// Open opens a file that the user named, or for "-", standard input.
func (in *Inputs) Open(name string) (io.ReadCloser, error) {
	if name != "-" {
		file, err := os.Open(name)
		return file, errors.Unwrap(err) // callers name the path
	}
	if in.used {
		return nil, errors.New("standard input can serve only one list")
	}
	in.used = true
	return io.NopCloser(in.Stdin), nil
}

// ReadList is ReadCommented for a list that the user named.
func (in *Inputs) ReadList(name string, nul bool, use func(line string) error) error {
	list, err := in.Open(name)
	if err != nil {
		return err
	}
	defer list.Close()
	return ReadCommented(list, nul, use)
}
