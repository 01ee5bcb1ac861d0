package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"ringsync/internal/remote"
	"ringsync/internal/remote/ssh"
	"ringsync/internal/sys/fakeroot"
)

type serving struct {
	root, check string
	readOnly    bool
}

func serveCommand(term *terminal) *cli.Command {
	var s serving
	return &cli.Command{
		Name:      "serve",
		Usage:     "be the far end of a sync over SSH",
		UsageText: "ringsync serve [--root DIR] [--read-only]",
		Description: strings.Join([]string{
			"A sync starts this by itself. To confine a key to one directory, put it in authorized_keys:",
			"",
			`  restrict,command="ringsync serve --root /backup/laptop" ssh-ed25519 AAAA...`,
		}, "\n"),
		Flags: table(
			word("root", "read and write nothing outside `DIR`, where relative paths start", &s.root),
			on("read-only", "only send and verify", &s.readOnly),
			word("check", "only exit with 0 if a client of this `BUILD` can be served", &s.check),
		),
		Action: func(c *cli.Context) error { return s.run(c, term) },
	}
}

func (s *serving) run(c *cli.Context, term *terminal) (err error) {
	if _, err := operands(c); err != nil {
		return err
	}
	if s.check != "" {
		return ssh.Check(c.Context, s.check)
	}
	if err := fakeroot.Around().Refusal(true); err != nil {
		return err
	}
	limits := remote.Limits{ReadOnly: s.readOnly}
	if s.root != "" {
		if limits.Jail, err = remote.EnterJail(s.root); err != nil {
			return err
		}
	}
	in, _ := term.stdin.(*os.File)
	if _, err := unix.IoctlGetTermios(int(in.Fd()), unix.TCGETS); err == nil || in == nil || term.out.file == nil {
		return usageError(c.Command, errors.New("serve talks to another ringsync, and not to a terminal"))
	}
	link, err := ssh.Accept(c.Context, in, term.out.file)
	if link == nil {
		return err
	}
	_, done, err := term.beginChanges(c.Context, 0)
	if err != nil {
		return err
	}
	defer done()
	if err := remote.Serve(c.Context, link, limits); err != nil {
		return term.failedLate(c.Context, true, fmt.Errorf("serve gives up on its client: %w", err))
	}
	return nil
}
