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
	// Each does what comes before "|" locally, and checks with what follows.
	commands := map[string]string{
		"sync":     "|42 files 4603904 bytes|diff -r whole d",
		"snapshot": "|42 files 4603904 bytes|diff -r whole d/latest/; test $(ls d | wc -l) = 2",
		"move":     "|42 files 4603904 bytes|diff -r whole d; test ! -e s/faa",
		"verify":   "cp -a s d|42 files 4603904 bytes|",
		"diff":     "cp -a s d||",
	}
	var cases []string
	for link := range links {
		for command := range commands {
			for _, operands := range append(bothWays(), "$FAR/s $FAR/d") {
				// Only content is enough to reach a fault, and waiting is what the other two links cost.
				if sendsContent := command != "verify" && command != "diff"; sendsContent == (link != "slow") || command == "sync" {
					cases = append(cases, link+" "+command+" "+operands)
				}
			}
		}
	}
	forVariants(t, cases, func(local *box, name string) {
		words := strings.SplitN(name, " ", 3)
		link, steps := words[0], strings.Split(commands[words[1]], "|")
		b := local.withSSH(links[link])
		b.sh(filesOfEachSize + "cp -a s whole; " + steps[0])
		timeout := map[string]string{"stalls": " --timeout 2"}[link]
		said := b.sh("ringsync " + words[1] + timeout + " --remote-path 'exec ringsync' " + words[2]).has(steps[1])
		if b.sh(steps[2]); link != "slow" {
			said.has("logging in again")
		}
		if up, down := b.server.Bytes(); link == "slow" && max(up, down) > treeBytes*5/4 {
			b.Errorf("%d bytes up and %d down, for a tree of %d", up, down, treeBytes)
		}
	})
}
