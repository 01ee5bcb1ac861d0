package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/model/text"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/tree/operand"
)

// snapshotFlags names the flags that it takes from sync, since a new one there may make no sense here.
func snapshotFlags(ofSync *syncFlags) []cli.Flag {
	const running, keeping = "Running:", "Removing old snapshots:"
	flags := ofSync.only("dry-run", "verbose", "quiet", "json", "no-progress", "mkpath", "require-mount",
		"min-size", "max-size", "checksum", "verify", "whole-file", "no-resume", "engine", "jobs", "reflink", "bwlimit")
	for _, flag := range flags {
		if flag, ok := flag.(*cli.BoolFlag); ok {
			flag.Usage = strings.NewReplacer("DST", "DIR", "like --fsync, and ", "").Replace(flag.Usage)
		}
	}
	return append(flags,
		boolFlag(running, "list", "list the snapshots in DIR, and make none"),
		boolFlag(running, "new-source", "go on though the snapshots in DIR are of another path or machine"),
		valueFlag(keeping, "keep-last", "keep the last `N` snapshots; each --keep flag also takes 'unlimited'"),
		valueFlag(keeping, "keep-daily", "keep the newest of each of the last `N` days that have one"),
		valueFlag(keeping, "keep-weekly", "keep the newest of each of the last `N` weeks that have one"),
		valueFlag(keeping, "keep-monthly", "keep the newest of each of the last `N` months that have one"),
		valueFlag(keeping, "keep-yearly", "keep the newest of each of the last `N` years that have one"),
	)
}

func snapshotOptions(c *cli.Context, e ends) (snapshot.Options, error) {
	keep, keepErr := readKeep(c)
	source, sourceErr := e.sourceIdentity()
	return snapshot.Options{Source: text.Quote(source), NewSource: c.Bool("new-source"), Keep: keep}, cmp.Or(keepErr, sourceErr)
}

func readKeep(c *cli.Context) (keep snapshot.Keep, err error) {
	given := false
	for _, rule := range []struct {
		flag  string
		count *int
	}{
		{"keep-last", &keep.Last}, {"keep-daily", &keep.Daily}, {"keep-weekly", &keep.Weekly}, {"keep-monthly", &keep.Monthly}, {"keep-yearly", &keep.Yearly},
	} {
		n, err := number(c, rule.flag, 0, snapshot.Unlimited)
		if c.String(rule.flag) == "unlimited" {
			n = snapshot.Unlimited
		} else if err != nil {
			return keep, fmt.Errorf("--%s %s: expected a whole number from 0 up, or unlimited", rule.flag, text.Quote(c.String(rule.flag)))
		}
		*rule.count, given = int(n), given || c.IsSet(rule.flag)
	}
	if given && keep == (snapshot.Keep{}) {
		return keep, errors.New("every --keep flag is 0, which would keep nothing; leave them out to keep all, or pass --keep-last 1")
	}
	return keep, nil
}

// sourceIdentity includes the machine, since every machine has a /home.
func (e ends) sourceIdentity() (string, error) {
	if e.pulls {
		return e.host.Name + ":" + filepath.Clean(strings.TrimPrefix(e.source, "~/")), nil
	}
	if _, _, err := operand.Source(e.source); err != nil {
		return "", err
	}
	host, hostErr := os.Hostname()
	path, pathErr := operand.Real(e.source)
	return host + ":" + path, cmp.Or(pathErr, hostErr)
}
