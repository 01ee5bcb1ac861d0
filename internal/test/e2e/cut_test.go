package e2e

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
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
	if line == "\n" { // the server starts a new line first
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

func TestPipeCutAtEveryFrame(t *testing.T) {
	forVariants(t, []string{"up s far:d", "down s far:d", "up far:s d", "down far:s d"}, func(b *box, variant string) {
		way, operands, _ := strings.Cut(variant, " ")
		b.sh(`mkdir -p s/sub s/new old/sub old/gone; for f in a sub/b new/c; do head -c 7000 /dev/urandom > s/$f; done
			ln s/a s/new/hard; ln -s a s/link; echo same > s/same; cp -p s/same old; echo old | tee old/a old/sub/b old/sub/extra old/gone/f`)
		old, fresh := b.snapshot("old"), b.snapshot("s")
		sync := "$SYNC --delete --remote-path 'exec ringsync' " + operands
		for pieces := 0; ; pieces++ {
			b.sh("rm -rf d cut; cp -a old d")
			run := b.start(fmt.Sprintf("%s --bwlimit 64K -e 'cut-rsh %s %d'", sync, way, pieces)) // a rate at which a frame has 4 KiB
			code := exitCode(b.T, run.Wait())
			run.awaitNoProcess()
			out := printed(b.T, run.out.String())
			b.checkAftermath(fmt.Sprintf("cut after %d pieces, exit code %d:\n%s", pieces, code, out.text), func() {
				switch {
				case way == "down" && pieces == 0:
					if b.expectCopy("old", "d"); code != 2 {
						b.Fatal("want exit code 2 before the greeting")
					}
				case code == 0:
					b.expectCopy("s", "d")
				case code == 1:
					out.has("^ringsync: far: ")
				default:
					b.Fatal("want exit code 1")
				}
				b.expectInterrupted("d", old, fresh)
				b.sh(sync + " -e pipe-rsh")
				b.expectCopy("s", "d")
			})
			if _, err := os.Stat(b.path("cut")); err != nil {
				carriesContent := (way == "up") == strings.HasSuffix(operands, "far:d")
				if code != 0 || pieces < 3 || carriesContent && pieces < 7 {
					b.Fatalf("exit code %d after only %d pieces, with no cut:\n%s", code, pieces, out.text)
				}
				return
			}
		}
	})
}

// expectInterrupted demands whole files, no temporaries, and that nothing was deleted before all was copied.
func (b *box) expectInterrupted(name string, old, fresh snapshot) {
	b.Helper()
	got := b.snapshot(name)
	b.expectOldOrNew(got, old, fresh)
	b.expectNoTemporaries(name)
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
