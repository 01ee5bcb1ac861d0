package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"ringsync/internal/model/release"
	"ringsync/internal/remote/wire"
)

// Accept greets a client on a server's standard streams. If the client only adds a
// channel to a session of its own, Accept waits for the end of that, and returns no link.
func Accept(ctx context.Context, in, out *os.File) (*wire.Link, error) {
	// With the number twice, a client of version 1 can read it, and tell its user to upgrade.
	if _, err := fmt.Fprintf(out, "\n"+mark+"protocol %d %d %s %s\n", Version, Version, release.Build(), release.Name()); err != nil {
		return nil, err
	}
	line, err := firstLine(ctx, in)
	if err != nil {
		return nil, err
	}
	var secret string
	if _, err := fmt.Sscanf(line, joinFormat, &secret); err == nil {
		return nil, handOver(secret, in, out)
	}
	asked, err := parseStart(line)
	if err != nil {
		return nil, err
	}
	listener, listenErr := listen(asked.secret) // before the client hears from us
	link := wire.New(in, out, asked.options(asked.serverTimeout()))
	widen(in, out)
	if listenErr == nil {
		go admit(listener, asked.secret, link)
	}
	return link, nil
}

// firstLine may leave its goroutine blocked, since the process then ends.
func firstLine(ctx context.Context, in io.Reader) (string, error) {
	const patience = time.Minute
	lines := make(chan string, 1)
	go func() {
		line, err := readLine(in)
		if line == knock {
			line, err = readLine(in)
		}
		if err == nil {
			lines <- line
		}
		close(lines)
	}()
	select {
	case line, ok := <-lines:
		if ok {
			return line, nil
		}
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return "", errors.New("this is the far end of a sync, and no client spoke to it")
}
