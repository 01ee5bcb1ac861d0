package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/release"
	"ringsync/internal/model/text"
)

func version() string {
	return fmt.Sprintf("ringsync %s (%s %s/%s)", release.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func completionCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a completion script for bash, zsh or fish",
		UsageText: "ringsync completion SHELL",
		Description: strings.Join([]string{
			"  source <(ringsync completion bash)",
			"  source <(ringsync completion zsh)",
			"  mkdir -p ~/.config/fish/completions",
			"  ringsync completion fish > ~/.config/fish/completions/ringsync.fish",
		}, "\n"),
		Action: func(c *cli.Context) error {
			args, err := operands(c, "SHELL")
			if err != nil {
				return err
			}
			write := map[string]func([]completion) string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[args[0]]
			if write == nil {
				return fmt.Errorf("no completion for %s; choose bash, zsh or fish", text.Quote(args[0]))
			}
			term.print(write(completions("", rootCommand(c.App))))
			return nil
		},
	}
}

func manCommand(term *terminal) *cli.Command {
	return &cli.Command{
		Name:        "man",
		Usage:       "print the manual page",
		UsageText:   "ringsync man",
		Description: "  ringsync man | man -l -",
		Action: func(c *cli.Context) error {
			_, err := operands(c)
			if err == nil {
				term.print(manPage(c.App))
			}
			return err
		},
	}
}
