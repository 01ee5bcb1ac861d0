//go:build sweep

package e2e

import (
	"strings"
	"testing"
	"time"

	"ringsync/internal/bench/sshlab"
)

func TestSSHEveryCommandOverBadLinks(t *testing.T) {
	const treeBytes = 4*mib + 400*kib
	links := map[string]sshlab.Options{
		"cuts":   {Faults: sshlab.Faults{CutAfter: 2 * mib}},
		"stalls": {Faults: sshlab.Faults{StallAfter: 3 * mib}},
		"slow":   {Delay: 300 * time.Millisecond, Faults: sshlab.Faults{BytesPerSecond: 8 * mib}},
	}
	// Only content is enough to reach a fault. The links that make a test wait get fewer commands.
	const copied = "42 files 4603904 bytes"
	commands := map[string]struct{ links, before, says, check string }{
		"sync":     {"cuts stalls slow", "", copied, "diff -r whole d"},
		"snapshot": {"cuts", "", copied, "diff -r whole d/latest/; test $(ls d | wc -l) = 2"},
		"move":     {"cuts", "", copied, "diff -r whole d; test ! -e s/faa"},
		"verify":   {"slow", "cp -a s d", copied, ""},
		"diff":     {"slow", "cp -a s d", "", ""},
	}
	var cases []string
	for name, command := range commands {
		for link := range strings.FieldsSeq(command.links) {
			for _, operands := range append(bothWays(), "$FAR/s $FAR/d") {
				cases = append(cases, link+" "+name+" "+operands)
			}
		}
	}
	forVariants(t, cases, func(local *box, name string) {
		words := strings.SplitN(name, " ", 3)
		link, command := words[0], commands[words[1]]
		b := local.withSSH(links[link])
		b.sh(filesOfEachSize + "cp -a s whole; " + command.before)
		timeout := map[string]string{"stalls": " --timeout 5"}[link]
		said := b.sh("ringsync " + words[1] + timeout + " --remote-path 'exec ringsync' " + words[2]).has(command.says)
		if b.sh(command.check); link != "slow" {
			said.has("logging in again")
		}
		if up, down := b.server.Bytes(); link == "slow" && max(up, down) > treeBytes*5/4 {
			b.Errorf("%d bytes up and %d down, for a tree of %d", up, down, treeBytes)
		}
	})
}
