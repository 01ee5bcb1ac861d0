package e2e

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"ringsync/internal/sys/fsx"
)

// relayUntilCut stands for ssh. Its arguments are up or down, a number, a host and a command. It passes on that
// many pieces in that direction, and then hangs up on both ends. The first piece is the greeting, and the rest are frames.
// If there was more to pass on, it makes the file "cut".
func relayUntilCut(args []string) {
	pieces, err := strconv.Atoi(args[1])
	must(err)
	server := exec.Command("sh", "-c", args[3])
	server.Stderr = os.Stderr
	toServer, err := server.StdinPipe()
	must(err)
	fromServer, err := server.StdoutPipe()
	must(err)
	must(server.Start())

	ended := make(chan struct{}, 2)
	pass := func(way string, to io.Writer, from io.Reader) {
		if way != args[0] {
			_, _ = io.Copy(to, from)
		} else if copyPieces(to, bufio.NewReader(from), pieces) {
			must(os.WriteFile("cut", nil, 0o644))
		}
		ended <- struct{}{}
	}
	go pass("up", toServer, os.Stdin)
	go pass("down", os.Stdout, fromServer)
	<-ended
	_, _, _ = toServer.Close(), fromServer.Close(), os.Stdout.Close()
	_ = server.Wait()
}

// copyPieces reports whether there was one more. Every other cut comes in the middle of that one.
func copyPieces(to io.Writer, from *bufio.Reader, pieces int) (more bool) {
	piece, err := readGreeting(from)
	for range pieces {
		if err != nil {
			return false
		}
		_, _ = to.Write(piece)
		piece, err = readFrame(from)
	}
	if err == nil && pieces%2 == 1 {
		_, _ = to.Write(piece[:len(piece)/2])
	}
	return err == nil
}

func readGreeting(from *bufio.Reader) ([]byte, error) {
	line, err := from.ReadString('\n')
	if line == "\n" || line == "# ringsync\n" { // what each end says first
		line, err = from.ReadString('\n')
	}
	return []byte(line), err
}

func readFrame(from *bufio.Reader) ([]byte, error) {
	const headerSize, lengthAt = 16, 8
	header, err := from.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	frame := make([]byte, headerSize+binary.LittleEndian.Uint32(header[lengthAt:]))
	_, err = io.ReadFull(from, frame)
	return frame, err
}

// expectInterrupted demands whole files, no temporaries but partial files, and that nothing was deleted before all was copied.
func (b *box) expectInterrupted(name string, old, fresh treeState) {
	b.Helper()
	got := b.treeState(name)
	b.expectOldOrNew(got, old, fresh)
	if left := slices.DeleteFunc(b.temporariesIn(name), func(path string) bool { return fsx.IsUnfinishedName(filepath.Base(path)) }); len(left) > 0 {
		b.Fatalf("left behind: %q", left)
	}
	for extra := range old {
		if got[extra].content != "" || fresh[extra].content != "" {
			continue
		}
		for path, e := range fresh {
			if got[path].content != e.content {
				b.Fatalf("%q was deleted before %q was copied", extra, path)
			}
		}
	}
}
